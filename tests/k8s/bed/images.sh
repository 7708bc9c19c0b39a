#!/bin/bash
# Usage: box.sh --network images.sh CACHE
#
# Builds phpapm's image with `make image`, and the images of the pods that it is to watch, into CACHE/images.
set -euo pipefail

CACHE=$(realpath "$1")
readonly IMAGES=$CACHE/images

# The store outlives the box, so that the next build finds the layer with the compiler.
mkdir -p "$IMAGES" /run/empty
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/run/policy.json
: >/run/registries.conf
export CONTAINERS_REGISTRIES_CONF=/run/registries.conf
readonly BUILDAH=(buildah --root "$IMAGES/store" --runroot /run/buildah --storage-driver overlay
	--cgroup-manager cgroupfs)
readonly POLICY=(--signature-policy /run/policy.json)
# Left to itself, buildah makes /etc/cni.
readonly NETWORK=(--cni-config-dir /run/empty)

# Usage: import NAME FOLDER_OR_TAR [FLAG_OF_BUILDAH_CONFIG...]
import() {
	local name=localhost/$1 container
	if "${BUILDAH[@]}" inspect --type image "$name" &>/dev/null; then
		return
	fi
	container=$("${BUILDAH[@]}" from "${NETWORK[@]}" "${POLICY[@]}" scratch)
	"${BUILDAH[@]}" add --quiet "$container" "$2" / >/dev/null
	"${BUILDAH[@]}" config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "${@:3}" "$container"
	"${BUILDAH[@]}" commit "${POLICY[@]}" --quiet --rm "$container" "$name" >/dev/null
}

save() {
	local archive=$IMAGES/${1%:*}.tar
	rm -f "$archive"
	"${BUILDAH[@]}" push "${POLICY[@]}" --quiet --disable-compression "localhost/$1" \
		"oci-archive:$archive:localhost/$1"
}

# The base image also holds each pod's namespaces open, in place of Kubernetes' "pause".
import base:1 "$CACHE/base-image/root.tar" --cmd 'sleep infinity'
import shop:v1 "$CACHE/debian-pod" --user 65534:65534
import blog:2024.1 "$CACHE/debian-8.4" --user 65534:65534

flags=("${NETWORK[@]}" "${POLICY[@]}" --layers --pull-never --network host --runtime runc
	--ulimit "nofile=$(ulimit -Hn):$(ulimit -Hn)" --ulimit nproc=4096:4096)
if ! make image IMAGE=localhost/phpapm:test BASE_IMAGE=localhost/base:1 IMAGE_BUILDER="${BUILDAH[*]}" \
	IMAGE_FLAGS="${flags[*]}" &>"$IMAGES/build.log"; then
	tail -n 40 "$IMAGES/build.log" >&2
	exit 1
fi

for image in base:1 shop:v1 blog:2024.1 phpapm:test; do
	save "$image"
done
