#!/bin/bash
# Usage: fetch-kernel.sh SUITE ARCHITECTURE FOLDER
#
# Unpacks the kernel of a Debian release into FOLDER, as vmlinuz and lib/modules, with a static busybox
# for the same architecture. Installs nothing.
set -euo pipefail
# shellcheck source=tests/guest/debian.sh
source "$(dirname "$0")/debian.sh"

readonly SUITE=$1
readonly ARCHITECTURE=$2
FOLDER=$(realpath -m "$3")

debian_open "$SUITE" "$ARCHITECTURE"
package=$(apt-cache "${APT_OPTIONS[@]}" depends "linux-image-$ARCHITECTURE" | grep -o -m 1 'linux-image-[0-9].*')
echo "Fetching $package from Debian $SUITE"
apt-get "${APT_OPTIONS[@]}" -qq download "$package" busybox-static

# Of the modules, only those that may be needed to mount the host's files.
dpkg-deb --fsys-tarfile linux-image-*.deb |
	tar -x --wildcards '*/vmlinuz-*' '*/modules.*' '*/kernel/fs/*' '*/kernel/net/9p/*' '*/kernel/drivers/virtio/*'
dpkg-deb --extract busybox-static*.deb busybox

rm -rf "$FOLDER"
mkdir -p "$FOLDER"
if [[ -d usr/lib ]]; then
	mv usr/lib "$FOLDER"
else
	mv lib "$FOLDER"
fi
find busybox -type f -path '*/bin/busybox' -exec cp {} "$FOLDER" \;
cp boot/vmlinuz-* "$FOLDER/vmlinuz"
