"""Usage: seccomp_exec.py COMMAND...

Runs a command under a seccomp allow-list like a container runtime's: the ordinary system calls.
Any other kills the process, such as those that newer kernels' probe trampolines make on its behalf.
"""

import os
import sys

import seccomp

LEFT_OUT = {"uprobe", "uretprobe", "ptrace", "bpf", "perf_event_open"}

allow_list = seccomp.SyscallFilter(seccomp.KILL_PROCESS)
for number in range(1024):
    try:
        name = seccomp.resolve_syscall(seccomp.Arch.NATIVE, number).decode()
    except ValueError:
        continue
    if name not in LEFT_OUT:
        allow_list.add_rule(seccomp.ALLOW, number)
allow_list.load()
os.execv(sys.argv[1], sys.argv[1:])
