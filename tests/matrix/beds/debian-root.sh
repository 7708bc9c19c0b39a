#!/bin/bash
# Usage: debian-root.sh FOLDER SUITE ARCHITECTURE PACKAGE...
#
# Unpacks packages of a Debian release, with what they depend on, into FOLDER. Nothing of theirs is run, so
# any architecture will do. A name that starts with "=" is unpacked without its dependencies.
set -euo pipefail
# shellcheck source=tests/guest/debian.sh
source "$(dirname "$0")/../../guest/debian.sh"

FOLDER=$(realpath -m "$1")
readonly SUITE=$2
readonly ARCHITECTURE=$3
shift 3

# Only their installation scripts need these, so apt is told that they are there.
readonly UNNEEDED=(adduser debconf dpkg init-system-helpers perl procps psmisc systemd ucf)

whole=()
alone=()
for package in "$@"; do
	if [[ $package == =* ]]; then
		alone+=("${package#=}")
	else
		whole+=("$package")
	fi
done

echo "Fetching $* from Debian $SUITE for $ARCHITECTURE"
debian_open "$SUITE" "$ARCHITECTURE"
for package in "${UNNEEDED[@]}"; do
	printf 'Package: %s\nStatus: install ok installed\nArchitecture: %s\nMulti-Arch: allowed\nVersion: 9:9\n\n' \
		"$package" "$ARCHITECTURE"
done >status
apt-get "${APT_OPTIONS[@]}" -qq --yes --download-only --no-install-recommends install "${whole[@]}"
if ((${#alone[@]})); then
	(cd archives && apt-get "${APT_OPTIONS[@]}" -qq download "${alone[@]}")
fi

rm -rf "$FOLDER"
mkdir -p "$FOLDER"/{dev,etc,mnt,proc,run,sys,tmp,usr/{bin,lib,lib64,sbin}}
ln -s usr/{bin,lib,lib64,sbin} "$FOLDER"
for archive in archives/*.deb; do
	dpkg-deb --fsys-tarfile "$archive" |
		tar -x -C "$FOLDER" --keep-directory-symlink --exclude=./usr/share/{doc,locale,man}
done

# Absolute links would lead to the host's files when the folder is a compiler's sysroot.
find "$FOLDER/usr/lib" -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do
	ln --symbolic --force --no-dereference --relative "$FOLDER$target" "$link"
done

printf '%s\n' root:x:0:0::/:/bin/sh nobody:x:65534:65534::/:/bin/false >"$FOLDER/etc/passwd"
printf '%s\n' root:x:0: nogroup:x:65534: >"$FOLDER/etc/group"
echo '127.0.0.1 localhost' >"$FOLDER/etc/hosts"

# An emulated processor would take minutes over this. The host's Python is of the same version.
if [[ -d $FOLDER/usr/lib/python3 ]]; then
	/usr/bin/python3 -m compileall -qq -j 0 "$FOLDER"/usr/lib/python3*
fi
