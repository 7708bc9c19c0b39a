/* Which registers hold what. */
#pragma once

#include <asm/ptrace.h>
#include <asm/unistd.h>

#ifndef __TARGET_ARCH_x86_64
#error "the kernel programs are written for x86-64"
#endif

#define REGISTER_IP(registers) ((registers)->rip)
#define ARGUMENT_1(registers) ((registers)->rdi)
#define ARGUMENT_2(registers) ((registers)->rsi)
#define ARGUMENT_3(registers) ((registers)->rdx)
#define ARGUMENT_4(registers) ((registers)->rcx)

/* The VM's two global registers. */
#define REGISTER_FRAME(registers) ((registers)->r14)
#define REGISTER_OPLINE(registers) ((registers)->r15)

/* As saved on entry to the kernel. The number is -1 in an interrupt or a fault. */
#define SYSCALL_NUMBER(registers) ((registers)->orig_rax)
#define SYSCALL_ARGUMENT_1(registers) ((registers)->rdi)
#define SYSCALL_IS_POLL(number) ((number) == __NR_poll || (number) == __NR_ppoll)
