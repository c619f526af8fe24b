#!/usr/bin/env bash
# Generates the stubs and runs the example, with the Go libraries that Debian packages.
set -euo pipefail
cd "$(dirname "$0")"
buf generate ../../../proto
GO111MODULE=off GOPATH="$PWD/build:/usr/share/gocode" go run main.go multiplexer.go
