#!/bin/bash
# Usage: build-memcached.sh FILE
#
# Builds Debian 12's memcached from its source, optimized as usual but with its symbols.
set -euo pipefail
# shellcheck source=tests/guest/debian.sh
source "$(dirname "$0")/../guest/debian.sh"

FILE=$(realpath -m "$1")

echo "Building memcached from Debian bookworm's source"
debian_open bookworm amd64 deb-src
apt-get "${APT_OPTIONS[@]}" -qq --download-only source memcached
mkdir source
tar -x -f memcached_*.orig.tar.?z -C source --strip-components 1
cd source
if ! { ./configure --disable-docs --disable-extstore CFLAGS='-O2 -g -w' && make -j"$(nproc)" memcached; } >log 2>&1; then
	cat log >&2
	exit 1
fi
install -D memcached "$FILE"
