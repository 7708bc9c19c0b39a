#!/bin/bash
# Usage: php-source.sh FOLDER
#
# Unpacks the source of Debian 12's PHP into FOLDER, without Debian's patches, which tie it to the
# system's libraries.
set -euo pipefail
# shellcheck source=tests/guest/debian.sh
source "$(dirname "$0")/../../guest/debian.sh"

FOLDER=$(realpath -m "$1")

echo "Fetching the source of php8.2 from Debian bookworm"
debian_open bookworm amd64 deb-src
apt-get "${APT_OPTIONS[@]}" -qq --download-only source php8.2

rm -rf "$FOLDER"
mkdir -p "$FOLDER"
tar -x -f php8.2_*.orig.tar.xz -C "$FOLDER" --strip-components 1 --exclude '*.phpt'
