/*
 * Awkward ways to call a timed function. Each line of input is a letter for the way, and a number. It is
 * answered with a line.
 */
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
#define THREADS_AT_ONCE 4

void finish(void);
void handle(long inner_calls);
void from_above(long inner_calls);
void from_below(void);

static volatile long state;
static jmp_buf way_out;

APART void finish(void)
{
	state++;
}

/* With a negative number it never returns. */
/* NOLINTNEXTLINE(misc-no-recursion) */
APART void handle(long inner_calls)
{
	if (inner_calls < 0)
		longjmp(way_out, 1);
	for (long call = 0; call < inner_calls; call++)
		handle(0);
	finish();
}

APART void from_above(long inner_calls)
{
	if (!setjmp(way_out))
		handle(inner_calls);
}

APART void from_below(void)
{
	volatile char room[512];

	for (size_t i = 0; i < sizeof(room); i++)
		room[i] = 0;
	handle(room[0]);
	state++;
}

static void *in_thread(void *unused)
{
	handle(0);
	return unused;
}

static void call_from_new_threads(void)
{
	pthread_t threads[THREADS_AT_ONCE];

	for (int i = 0; i < THREADS_AT_ONCE; i++)
		pthread_create(&threads[i], NULL, in_thread, NULL);
	for (int i = 0; i < THREADS_AT_ONCE; i++)
		pthread_join(threads[i], NULL);
}

int main(void)
{
	char line[64];

	while (fgets(line, sizeof(line), stdin)) {
		long number = strtol(line + 1, NULL, 10);

		if (line[0] == 'a')
			from_above(number);
		for (long i = 0; line[0] != 'a' && i < number; i++) {
			if (line[0] == 'b')
				from_below();
			else if (line[0] == 'f')
				finish();
			else
				call_from_new_threads();
		}
		puts("done");
		fflush(stdout);
	}
	return 0;
}
