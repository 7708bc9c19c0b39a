#!/bin/bash
# Usage: [DEB=PACKAGE] run.sh COMMAND...
#
# Runs COMMAND in a box (see box.sh), with DEB naming the package there. Without DEB the package is built from
# a fresh clone, which is gone before COMMAND starts.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [[ -z ${DEB:-} ]]; then
	echo "Building the package from a fresh clone"
	git clone --quiet . "$scratch/clone"
	if ! env -u MAKEFLAGS -u BUILD make -C "$scratch/clone" deb &>"$scratch/log"; then
		tail -n 50 "$scratch/log"
		exit 1
	fi
	mv "$scratch"/clone/build/*.deb "$scratch"
	rm -rf "$scratch/clone"
	DEB=$(echo "$scratch"/*.deb)
fi

"$(dirname "$0")/box.sh" "$DEB" env DEB=/run/package.deb "$@"
