#!/usr/bin/env bash
# Puts Debian's kernel and busybox for amd64 or arm64 in the user's cache, where package guest looks.
# It installs nothing, and leaves this machine's package lists alone.
set -euo pipefail
arch=${1:?usage: fetch.sh amd64|arm64}
out=${XDG_CACHE_HOME:-$HOME/.cache}/gctriage-guest/$arch
[ ! -d "$out" ] || exit 0
mkdir -p "$(dirname "$out")"
work=$(mktemp -d "$out.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache/archives/partial guest
touch status

apt=(-qq -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o "APT::Sandbox::User=$(id -un)"
	-o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache")
apt-get "${apt[@]}" update
kernel=$(apt-cache "${apt[@]}" -q=1 depends "linux-image-cloud-$arch" | awk '/Depends: linux-image/ { print $2 }')
apt-get "${apt[@]}" download busybox-static "$kernel"
for package in *.deb; do dpkg-deb -x "$package" files; done
cp files/boot/vmlinuz-* guest/vmlinuz
cp "$(find files -type f -path '*bin/busybox')" guest/busybox
mv guest "$out"
