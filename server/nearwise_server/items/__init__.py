"""Items as flat arrays, and the ways to get there from text and observations."""
