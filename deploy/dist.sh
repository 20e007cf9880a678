#!/bin/sh
# Makes an archive of the commands, the manual and the examples for each target, and their checksums.
# Run it from the top of the checkout. It needs tar, and zip for Windows.
#
#   dist.sh FOLDER OS/ARCH...
set -eu
mkdir -p "$1"
out=$(cd "$1" && pwd)
shift
version=$(git describe --tags --always --dirty)
for target; do
	name=riffle-$version-${target%/*}-${target#*/}
	rm -rf "${out:?}/$name" "$out/$name.zip"
	CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} go build -buildvcs=true -trimpath -ldflags='-s -w' -o "$out/$name/" ./cmd/...
	# Only committed files, so that nobody's passwords or data go along.
	git archive HEAD README.md docs examples deploy | tar -xf - -C "$out/$name"
	case $target in
	windows/*) (cd "$out" && zip -qr "$name.zip" "$name") ;;
	*) tar -czf "$out/$name.tar.gz" -C "$out" "$name" ;;
	esac
	rm -r "${out:?}/$name"
done
cd "$out"
if command -v sha256sum >/dev/null; then sha256sum "riffle-$version"-*; else shasum -a 256 "riffle-$version"-*; fi | tee SHA256SUMS
