#!/bin/bash
# Usage: build.sh VERSION FOLDER
#
# Builds the Debian package into FOLDER, from a copy of the source tree that this is run in.
# MAINTAINER ("Name <address>") is by default the author of the last commit.
set -euo pipefail

readonly VERSION=$1
FOLDER=$(realpath -m "$2")

last_commit() {
	git log -1 --format="$1" 2>/dev/null
}

if ! maintainer=${MAINTAINER:-$(last_commit '%an <%ae>')}; then
	echo "This is no git checkout, so name the maintainer: make deb MAINTAINER='Name <address>'" >&2
	exit 1
fi
date=$(date --utc --rfc-email --date "@${SOURCE_DATE_EPOCH:-$(last_commit %ct || date +%s)}")
build_depends=$(awk '/^[a-z0-9]/ && $1 !~ /^(gcc|libc6-dev|make)$/ { printf "%s, ", $1 }' \
	scripts/packages/build.txt)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -p "$scratch/source" "$FOLDER"
tar -c --exclude=./{.git,build,node_modules} --exclude="./$(realpath --relative-to=. "$FOLDER")" . |
	tar -x -C "$scratch/source"
cd "$scratch/source"

cp -r deploy/debian debian
control=$(<debian/control.in)
control=${control/@MAINTAINER@/"$maintainer"}
echo "${control/@BUILD_DEPENDS@/"$build_depends"}" >debian/control
cp LICENSE debian/copyright
cat >debian/changelog <<END
phpapm ($VERSION) unstable; urgency=medium

  * Version $VERSION.

 -- $maintainer  $date
END

# The calling make's variables, such as BUILD, are not for this build. Its own check names missing packages.
env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u DESTDIR DEB_BUILD_OPTIONS="noautodbgsym ${DEB_BUILD_OPTIONS:-}" \
	dpkg-buildpackage --build=binary --no-sign --no-check-builddeps
package=$(basename ../*.deb)
mv "../$package" "$FOLDER"
echo "Built $FOLDER/$package"
