#!/bin/bash
# Usage: base-image.sh FOLDER
#
# Makes FOLDER/root.tar from the host's mirror. It stands in for debian:bookworm-slim, so no image is pulled.
set -euo pipefail
# shellcheck source=tests/guest/debian.sh
source "$(dirname "$0")/../../guest/debian.sh"

[[ -n $(debian_mirror) ]] || apt-get -qq update
mkdir -p "$1"
unshare --mount mmdebstrap --quiet --mode=root --variant=apt --dpkgopt=force-unsafe-io \
	--dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' \
	bookworm "$1/root.tar" "deb [signed-by=$DEBIAN_KEYRING] $(debian_mirror) bookworm main"
