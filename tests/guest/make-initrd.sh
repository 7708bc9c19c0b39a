#!/bin/bash
# Usage: make-initrd.sh FOLDER
#
# Writes FOLDER/initrd for the kernel that fetch-kernel.sh left there: busybox, init.sh, and the
# modules that mount the host's files.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

FOLDER=$(realpath "$1")
release=$(basename "$FOLDER"/lib/modules/*)

image=$(mktemp -d)
trap 'rm -rf "$image"' EXIT
mkdir "$image"/{bin,host,modules}
cp "$FOLDER/busybox" "$image/bin"
install -m 755 "$(dirname "$0")/init.sh" "$image/init"

# depmod complains about the modules whose dependencies were not unpacked.
depmod --basedir "$FOLDER" "$release" 2>/dev/null
modules=$(modprobe --dirname "$FOLDER" --set-version "$release" --show-depends --all virtio_pci 9pnet_virtio 9p |
	awk '$1 == "insmod" && !seen[$2]++ { print $2 }')

# Numbered in the order in which they have to be loaded.
number=10
while read -r module; do
	xz --decompress --stdout --force "$module" >"$image/modules/$number.ko"
	number=$((number + 1))
done <<<"$modules"

(cd "$image" && find . | cpio --create --format newc --quiet) >"$FOLDER/initrd"
