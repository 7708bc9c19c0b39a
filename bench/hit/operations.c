#include "bench/hit/operations.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <sys/uio.h>
#include <unistd.h>

#ifndef __x86_64__
#error "The microbenchmark's probe sites are written for x86-64."
#endif

#define SITE(name, code) \
	__asm__(".pushsection .text; .globl " #name "; " #name ": " code "; ret; .popsection")
#define PUSH "push %rbx; pop %rbx"

SITE(site_plain, PUSH);
SITE(site_empty, PUSH);
SITE(site_maps, PUSH);
SITE(site_frames, PUSH);
SITE(site_crowded, PUSH);
SITE(site_breakpoint, PUSH);
SITE(site_stepped, "mov %rdi, %rax");

volatile uint64_t watched_word;
const struct fake_frame *innermost_frame;

static pid_t self;
static pid_t child;
static int to_child[2];
static int from_child[2];

static void build_frames(void)
{
	static struct fake_frame frames[FRAME_COUNT];
	static struct fake_function functions[FRAME_COUNT];
	static struct fake_name names[FRAME_COUNT];

	for (int i = 0; i < FRAME_COUNT; i++) {
		names[i].words[0] = i;
		functions[i].name = &names[i];
		frames[i] = (struct fake_frame){.function = &functions[i], .previous = innermost_frame};
		innermost_frame = &frames[i];
	}
}

__attribute__((noreturn)) static void echo(void)
{
	char byte;

	close(to_child[1]);
	while (read(to_child[0], &byte, 1) == 1 && write(from_child[1], &byte, 1) == 1)
		continue;
	_exit(0);
}

int operations_prepare(void)
{
	build_frames();
	self = getpid();
	if (pipe(to_child) < 0 || pipe(from_child) < 0)
		return -errno;
	child = fork();
	if (child == 0)
		echo();
	return child < 0 ? -errno : 0;
}

void write_watched_word(void)
{
	watched_word = 1;
}

void send_ignored_signal(void)
{
	kill(self, SIGURG);
}

void switch_and_return(void)
{
	char byte = 0;

	if (write(to_child[1], &byte, 1) != 1 || read(from_child[0], &byte, 1) != 1)
		err(1, "the child does not answer");
}

static void read_child(void *buffer, size_t size, const void *address)
{
	struct iovec local = {buffer, size};
	struct iovec remote = {(void *)address, size};

	if (process_vm_readv(child, &local, 1, &remote, 1, 0) != (ssize_t)size)
		err(1, "cannot read the child's memory");
}

/* Each address comes from the read before it, so the reads cannot share a call. */
void read_childs_frames(void)
{
	struct fake_frame frame = {.previous = innermost_frame};
	struct fake_function function = {0};
	struct fake_name name;

	while (frame.previous) {
		read_child(&frame, sizeof(frame), frame.previous);
		read_child(&function, sizeof(function), frame.function);
		read_child(&name, sizeof(name), function.name);
	}
}
