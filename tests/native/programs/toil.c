/*
 * A program to profile. With "spin" it does that for ever, or for as many rounds as it is told. With "serve"
 * it reads numbers, calls handle() that many times for each, and answers with a line.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

void inner(long rounds);
void middle(long rounds);
void outer(long rounds);
void finish(long work_ms);
void handle(int depth, long work_ms);

static volatile long state;

static inline __attribute__((always_inline)) void stir(long rounds)
{
	for (long round = 0; round < rounds; round++)
		state = state * 31 + round; /* the hot line */
}

APART void inner(long rounds)
{
	stir(rounds);
}

APART void middle(long rounds)
{
	inner(rounds);
	state++;
}

APART void outer(long rounds)
{
	middle(rounds); /* the calling line */
	state++;
}

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

APART void finish(long work_ms)
{
	for (long end = work_ms ? cpu_ms() + work_ms : 0; end && cpu_ms() <= end;)
		outer(100000);
	if (work_ms)
		usleep(work_ms * 1000);
	state++;
}

/* It calls itself, and ends in a jump to another function. */
/* NOLINTNEXTLINE(misc-no-recursion) */
APART void handle(int depth, long work_ms)
{
	if (depth) {
		handle(depth - 1, 0);
		state++;
	}
	finish(work_ms);
}

int main(int count, char **arguments)
{
	char line[64];

	if (strcmp(arguments[1], "spin") == 0) {
		for (long left = count > 2 ? strtol(arguments[2], NULL, 10) : -1; left; left--)
			outer(1000000);
		return 0;
	}
	while (fgets(line, sizeof(line), stdin)) {
		char *rest;

		for (long calls = strtol(line, &rest, 10); calls > 0; calls--)
			handle(2, strtol(rest, NULL, 10));
		puts("done");
		fflush(stdout);
	}
	return 0;
}
