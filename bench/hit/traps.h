/* Traps on this process. Each function returns a descriptor, or ends the program with the cause. */
#pragma once

#include <bpf/libbpf.h>
#include <stdint.h>

int trap_uprobe(const struct bpf_program *program, void (*site)(void));
/* Starts children that each hold such a uprobe on themselves. They end when the descriptor is closed. */
int trap_crowd(const struct bpf_program *program, void (*site)(void), int count);
int trap_breakpoint(const struct bpf_program *program, void (*site)(void));
int trap_watchpoint(const struct bpf_program *program, const volatile uint64_t *word);
int trap_clock(const struct bpf_program *program, uint64_t period_ns);
int trap_signal_tracepoint(const struct bpf_program *program);
