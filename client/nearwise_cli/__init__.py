"""The `nearwise` command and the file readers."""
