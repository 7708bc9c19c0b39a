#!/bin/bash
# Usage: box.sh PACKAGE COMMAND...
#
# Boots this machine's systemd in namespaces and a cgroup of its own, over a throwaway layer on the root file
# system, and runs COMMAND there in the current directory. PACKAGE is at /run/package.deb. The box has no
# network but its own loopback, and starts no service but the journal.
set -euo pipefail

make_root() {
	local package=$1 root=$2/root layer=$2
	mount -t tmpfs tmpfs "$layer"
	mkdir "$layer"/{upper,work,root}
	mount -t overlay -o "lowerdir=/,upperdir=$layer/upper,workdir=$layer/work" overlay "$root"
	mount -t proc proc "$root/proc"
	mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
	mount -t sysfs -o ro sysfs "$root/sys"
	mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
	mount -t tmpfs -o mode=755 tmpfs "$root/run"
	mount -t tmpfs tmpfs "$root/tmp"
	mount -t tmpfs -o mode=755 tmpfs "$root/dev"
	cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev"
	mkdir "$root"/dev/{pts,shm}
	mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
	ln -s pts/ptmx "$root/dev/ptmx"
	mkdir -p "$root$PWD"
	mount --bind -o ro "$PWD" "$root$PWD"
	cp "$package" "$root/run/package.deb"
}

# Nothing of the machine's own set-up is to run. Container images also keep packages from starting services
# and from installing their manuals.
make_plain() {
	local root=$1
	rm -rf "${root:?}"/etc/systemd/system/* "$root"/lib/systemd/system/*.wants \
		"$root"/lib/systemd/system-generators/* "$root"/etc/dpkg/dpkg.cfg.d/* "$root/usr/sbin/policy-rc.d"
	# Indexing every man page at each installation takes longer than the tests.
	rm -f "$root/var/lib/man-db/auto-update"
	mkdir "$root/etc/systemd/system/sysinit.target.wants"
	ln -s /lib/systemd/system/systemd-journald.service "$root/etc/systemd/system/sysinit.target.wants"
	printf '[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n' >"$root/etc/systemd/journald.conf"
	ln -s /dev/null "$root/etc/systemd/system/systemd-journald-audit.socket"
}

if [[ $1 == --boot ]]; then
	make_root "$2" "$3"
	make_plain "$3/root"
	cd "$3/root"
	pivot_root . .
	umount --lazy .
	exec env -i container=phpapm-test /usr/bin/setpriv --bounding-set=-sys_boot,-sys_module,-sys_time,-sys_rawio \
		/lib/systemd/systemd --unit=multi-user.target
fi

if ((EUID != 0)); then
	echo "Namespaces and BPF need root: run this again with sudo." >&2
	exit 1
fi

layer=$(mktemp -d)
cgroup=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)/phpapm-box-$$
mkdir "$cgroup"

# A command that nsenter starts has to be in the box's cgroup to be seen there.
in_cgroup() {
	echo "$BASHPID" >"$1/cgroup.procs"
	exec "${@:2}"
}

(in_cgroup "$cgroup" unshare --pid --mount --net --uts --ipc --cgroup --kill-child "$0" --boot "$1" "$layer") &
keeper=$!

# shellcheck disable=SC2317 # The trap calls it.
clean_up() {
	kill -KILL "$keeper"
	wait "$keeper" 2>/dev/null || true
	while grep -q 'populated 1' "$cgroup/cgroup.events"; do
		sleep 0.1
	done
	find "$cgroup" -depth -type d -delete
	rmdir "$layer"
}
trap clean_up EXIT

for _ in {1..300}; do
	init=$(pgrep --parent "$keeper" --exact systemd) && [[ -S /proc/$init/root/run/systemd/private ]] && break
	sleep 0.1
done
mkdir "$cgroup/command.scope"
enter=(nsenter --target "${init:?systemd did not start}" --all --wdns="$PWD")
(in_cgroup "$cgroup/command.scope" "${enter[@]}" systemctl start multi-user.target)
(in_cgroup "$cgroup/command.scope" "${enter[@]}" "${@:2}")
