#!/bin/sh
# Runs one fixed version of golangci-lint, since each release finds other things.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh

version=2.12.2
prefix="${XDG_CACHE_HOME:-$HOME/.cache}/plinth/golangci-lint-$version"
if [ ! -x "$prefix/bin/golangci-lint" ]; then
  echo "Installing golangci-lint $version into $prefix" >&2
  if has micromamba; then
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "golangci-lint=$version" >&2
  else
    GOBIN="$prefix/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
  fi
fi
"$prefix/bin/golangci-lint" "$@"
cd bench # a module of its own
exec "$prefix/bin/golangci-lint" "$@"
