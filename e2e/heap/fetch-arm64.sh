#!/usr/bin/env bash
# Puts Debian's arm64 kernel and busybox in a directory, for go test ./heap -arm64 DIR.
# It installs nothing, and leaves this machine's package lists alone.
set -euo pipefail
mkdir -p "${1:?usage: fetch-arm64.sh DIR}"
out=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache/archives/partial
touch status

apt=(-q -o APT::Architecture=arm64 -o APT::Architectures=arm64
	-o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache")
apt-get "${apt[@]}" update
kernel=$(apt-cache "${apt[@]}" depends linux-image-cloud-arm64 | awk '/Depends: linux-image/ { print $2 }')
apt-get "${apt[@]}" download busybox-static "$kernel"
for package in *.deb; do dpkg-deb -x "$package" files; done
cp files/boot/vmlinuz-* "$out/vmlinuz"
cp "$(find files -type f -path '*bin/busybox')" "$out/busybox"
