#!/bin/bash
# Usage: container.sh IMAGE SHARED [UNSHARE_FLAG...] -- COMMAND...
#
# Runs COMMAND as a container runtime would: in a mount namespace of its own, on an overlay over the folder
# IMAGE, which stays unchanged. The folder SHARED is at the same path inside. The flags add more namespaces.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
	exec unshare --mount --propagation private "$0" --inside "$@"
fi

readonly IMAGE=$2
readonly SHARED=$3
shift 3

layer=$(mktemp -d -p "$SHARED")
mount -t tmpfs tmpfs "$layer"
mkdir "$layer"/{upper,work,root}
mount -t overlay -o "lowerdir=$IMAGE,upperdir=$layer/upper,workdir=$layer/work" overlay "$layer/root"
mkdir -p "$layer/root$SHARED"
mount --bind "$SHARED" "$layer/root$SHARED"
mount --rbind /dev "$layer/root/dev"
mount --bind /proc "$layer/root/proc"
chmod 1777 "$layer/root/tmp"

exec unshare --root "$layer/root" "$@"
