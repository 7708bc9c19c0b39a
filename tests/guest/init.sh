#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. Mounts the host's files as its root, runs /run/job/command, and powers off.
set -eu
/bin/busybox --install -s /bin

for module in /modules/*.ko; do
	insmod "$module"
done

shared=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$shared,ro,cache=loose" host /host
mount -t proc proc /host/proc
mount -t sysfs sysfs /host/sys
mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
mount -t devtmpfs devtmpfs /host/dev
mount -t tmpfs tmpfs /host/run
mkdir /host/run/job
mount -t 9p -o "$shared" job /host/run/job
cp /bin/busybox /host/run
ip link set lo up

# /tmp stays the host's, since the checkout may be in it.
mkdir -m 1777 /host/run/tmp
export TMPDIR=/run/tmp
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

# As process 1, this shell also reaps orphans.
exec switch_root /host /bin/bash -c 'bash /run/job/command; echo $? >/run/job/status; /run/busybox poweroff -f'
