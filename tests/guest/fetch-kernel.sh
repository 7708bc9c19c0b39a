#!/bin/bash
# Usage: fetch-kernel.sh SUITE FOLDER
#
# Unpacks the kernel of a Debian release into FOLDER, as vmlinuz and lib/modules. Installs nothing.
set -euo pipefail

readonly SUITE=$1
FOLDER=$(realpath -m "$2")
readonly KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

# Asking apt covers both formats of its sources. It only knows them once it has their indexes.
debian_mirror() {
	# shellcheck disable=SC2016 # The format is apt's.
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

mirror=$(debian_mirror)
if [[ -z $mirror ]]; then
	apt-get -qq update
	mirror=$(debian_mirror)
fi
if [[ -z $mirror ]]; then
	echo "apt knows no Debian mirror to take a kernel from: add one to its sources." >&2
	exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$FOLDER" "$work/lists/partial" "$work/empty"
cd "$work"
touch status
echo "deb [arch=amd64 signed-by=$KEYRING] $mirror $SUITE main" >sources.list

# The system's proxies and credentials apply, but its package state is neither read nor changed.
private_state=(
	-o "Dir::Etc::SourceList=$work/sources.list"
	-o "Dir::Etc::SourceParts=$work/empty"
	-o "Dir::State=$work"
	-o "Dir::State::status=$work/status"
	-o "Dir::Cache=$work"
	-o APT::Architecture=amd64
	-o "APT::Sandbox::User=$(id -un)"
)

apt-get "${private_state[@]}" -qq --error-on=any update
package=$(apt-cache "${private_state[@]}" depends linux-image-amd64 | grep -o -m 1 'linux-image-[0-9].*')
echo "Fetching $package from Debian $SUITE"
apt-get "${private_state[@]}" -qq download "$package"

# Of the modules, only those that may be needed to mount the host's files.
dpkg-deb --fsys-tarfile linux-image-*.deb |
	tar -x --wildcards '*/vmlinuz-*' '*/modules.*' '*/kernel/fs/*' '*/kernel/net/9p/*' '*/kernel/drivers/virtio/*'

rm -rf "${FOLDER:?}/lib"
if [[ -d usr/lib ]]; then
	mv usr/lib "$FOLDER"
else
	mv lib "$FOLDER"
fi
cp boot/vmlinuz-* "$FOLDER/vmlinuz"
