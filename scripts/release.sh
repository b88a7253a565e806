#!/usr/bin/env bash
# Builds release archives of the checked-out commit, with checksums.
#
#   scripts/release.sh VERSION [DIRECTORY [OS/ARCH...]]
set -euo pipefail

if [[ ! ${1:-} =~ ^v[0-9A-Za-z.+-]+$ ]]; then
	echo "usage: $0 VERSION [DIRECTORY [OS/ARCH...]], as in: $0 v0.1.0" >&2
	exit 2
fi
version=$1
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${2:-$root/dist}"
out=$(cd "${2:-$root/dist}" && pwd)
targets=("${@:3}")
[ ${#targets[@]} -gt 0 ] || targets=({linux,darwin,windows}/{amd64,arm64})

work=$(mktemp -d "$out/.build.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$root"

archives=()
for target in "${targets[@]}"; do
	os=${target%/*} arch=${target#*/}
	name=gctriage_${version}_${os}_$arch binary=gctriage format=tar.gz
	[ "$os" != windows ] || binary=gctriage.exe format=zip
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -o "$work/$binary" \
		-ldflags "-s -w -X github.com/gctriage/gctriage/internal/cli.version=$version" ./cmd/gctriage
	git archive --format=$format --prefix="$name/" --add-file="$work/$binary" -o "$work/$name.$format" \
		HEAD LICENSE README.md docs
	archives+=("$name.$format")
done

# Nothing reaches the directory until every target has built.
cd "$work"
if command -v sha256sum >/dev/null; then sha256sum "${archives[@]}"; else shasum -a 256 "${archives[@]}"; fi >checksums.txt
mv "${archives[@]}" checksums.txt "$out"
cat "$out/checksums.txt"
