#!/bin/bash
# Usage: boot.sh FOLDER COMMAND...
#
# Boots FOLDER's vmlinuz and initrd under QEMU, runs COMMAND there as root in the current directory,
# and exits with its status. The guest sees the host's files read-only, and has no network.
set -euo pipefail

readonly FOLDER=$1
readonly LIMIT_S=600
shift

job=$(mktemp -d)
trap 'rm -rf "$job"' EXIT
echo "cd ${PWD@Q} && GUEST_RELEASE=$(basename "$FOLDER"/lib/modules/*) ${*@Q} 2>&1 | cat" >"$job/command"
echo "exit \${PIPESTATUS[0]}" >>"$job/command"

# Software emulation, because CI machines seldom offer KVM. Two CPUs, so that per-CPU state is tested.
timeout --foreground "$LIMIT_S" qemu-system-x86_64 \
	-machine q35 -accel tcg -smp 2 -m 1536 \
	-nodefaults -nic none -display none -serial stdio -no-reboot \
	-kernel "$FOLDER/vmlinuz" -initrd "$FOLDER/initrd" \
	-append 'console=ttyS0 quiet panic=-1 mitigations=off' \
	-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
	-virtfs "local,path=$job,mount_tag=job,security_model=none" \
	</dev/null || true

if [[ ! -s $job/status ]]; then
	echo "The guest crashed, or did not finish within $LIMIT_S s." >&2
	exit 1
fi
exit "$(<"$job/status")"
