#!/bin/bash
# Usage: box.sh [--network] COMMAND...
#
# Runs COMMAND as the first process of new namespaces, in cgroups below the caller's. When it ends, the kernel
# ends all that it started. The box has no network but its own loopback, unless --network keeps the host's.
set -euo pipefail

# What the kubelet insists on. It gets private copies, so the host's settings stay as they are.
readonly SYSCTLS=(vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000)

# Prints each hierarchy's controllers, its folder, and our cgroup in it.
each_hierarchy() {
	local controllers path folder
	while IFS=: read -r _ controllers path; do
		folder=/sys/fs/cgroup/${controllers#name=}
		if [[ -z $controllers ]] && (($(wc -l </proc/self/cgroup) > 1)); then
			folder=/sys/fs/cgroup/unified
		fi
		echo "${controllers:-v2} $folder $path"
	done </proc/self/cgroup
}

mount_cgroups() {
	local controllers folder
	mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
	while read -r controllers folder _; do
		mkdir -p "$folder"
		case $controllers in
		v2) mount -t cgroup2 cgroup2 "$folder" ;;
		name=*) mount -t cgroup -o "none,$controllers" cgroup "$folder" ;;
		*) mount -t cgroup -o "$controllers" cgroup "$folder" ;;
		esac
	done < <(each_hierarchy)
}

# Only the settings of the box's own network can be written.
shield_sysctls() {
	local network=$1 setting copy
	mkdir /run/sysctl /run/sysctl/net
	mount --bind /proc/sys/net /run/sysctl/net
	mount --bind -o ro /proc/sys /proc/sys
	if [[ $network == own ]]; then
		mount --bind /run/sysctl/net /proc/sys/net
	fi
	umount /run/sysctl/net
	for setting in "${SYSCTLS[@]}"; do
		copy=$(mktemp -p /run/sysctl)
		echo "${setting#*=}" >"$copy"
		mount --bind "$copy" "/proc/sys/${setting%=*}"
	done
}

furnish() {
	local network=$1 folder
	hostname node1
	umount --recursive /sys/fs/cgroup
	if [[ $network == own ]]; then
		ip link set lo up
		mount -t sysfs -o ro sysfs /sys
	fi
	mount_cgroups
	for folder in /run /var/lib /var/log /var/cache /var/tmp /opt; do
		mount -t tmpfs -o mode=755 tmpfs "$folder"
	done
	shield_sysctls "$network"
	# These are new peer groups: unshare has made every mount private.
	mount --make-rshared /
}

if [[ $1 == --inside ]]; then
	furnish "$2"
	exec "${@:3}"
fi

if ((EUID != 0)); then
	echo "Namespaces and BPF need root: run this again with sudo." >&2
	exit 1
fi

namespaces=(--mount --uts --ipc --cgroup --pid)
if [[ $1 == --network ]]; then
	network=host
	shift
else
	network=own
	namespaces+=(--net)
fi

cgroups=()
keeper=

# shellcheck disable=SC2317 # The trap calls it.
clean_up() {
	local cgroup
	if [[ -n $keeper ]]; then
		kill -KILL "$keeper"
	fi
	for cgroup in "${cgroups[@]}"; do
		for _ in {1..100}; do
			find "$cgroup" -depth -type d -delete 2>/dev/null && continue 2
			sleep 0.2
		done
		echo "Could not remove $cgroup." >&2
	done
}
trap clean_up EXIT

while read -r controllers folder path; do
	parent=$folder${path%/}
	mkdir "$parent/phpapm-box-$$"
	cgroups+=("$parent/phpapm-box-$$")
	if [[ $controllers == cpuset ]]; then
		cp "$parent"/cpuset.{cpus,mems} "$parent/phpapm-box-$$"
	fi
done < <(each_hierarchy)

(
	for cgroup in "${cgroups[@]}"; do
		echo "$BASHPID" >"$cgroup/cgroup.procs"
	done
	exec unshare "${namespaces[@]}" --kill-child --mount-proc "$0" --inside "$network" "$@"
) &
keeper=$!
status=0
wait "$keeper" || status=$?
keeper=
exit "$status"
