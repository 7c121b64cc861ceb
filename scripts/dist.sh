#!/bin/sh
# Writes an archive with a static binary for each platform, and their checksums, into dist/.
# PLATFORMS narrows the list, and VERSION replaces what git says.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh

version="${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo dev)}"
stamp="$(go list -m)/internal/buildinfo.version=$version"
rm -rf dist

for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
  name="plinth-$version-${platform%/*}-${platform#*/}"
  echo "Building $name" >&2
  CGO_ENABLED=0 GOOS="${platform%/*}" GOARCH="${platform#*/}" \
    go build -trimpath -ldflags "-s -w -X $stamp" -o "dist/$name/plinth" ./cmd/plinth
  cp -R LICENSE README.md README.zh-CN.md CHANGELOG.md schema.graphql docs examples "dist/$name"
  COPYFILE_DISABLE=1 tar -C dist --exclude node_modules -czf "dist/$name.tar.gz" "$name" # macOS would add ._ files
  rm -r "dist/$name"
done

cd dist
if has sha256sum; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi >SHA256SUMS
cat SHA256SUMS
