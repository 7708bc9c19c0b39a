#include "bench/store/tape.h"

#include <sys/syscall.h>

#include "common/clock.h"
#include "common/memory.h"

#define THREADS 64
#define FUNCTIONS 500
#define STACKS 2000
#define DEPTH 16
#define TABLES 100

#define REQUEST_INTERVAL_NS (20 * NS_PER_US)
#define STEP_NS (15 * NS_PER_US)

/* Spread over all their bits, as the kernel's are. */
static uint64_t id_of(uint64_t number)
{
	return (number + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t stack_id(uint64_t number)
{
	return id_of(FUNCTIONS + number % STACKS);
}

static void add_function(struct tape *tape, int number)
{
	struct function_record record = {.header.type = RECORD_FUNCTION, .id = id_of(number), .line = 10};
	CLEANUP(freep) char *class = memory_printf("App\\Service\\Part%d", number);
	CLEANUP(freep) char *file = memory_printf("/srv/app/src/Service/Part%d.php", number);

	tape_add(tape, &record, sizeof(record));
	tape_add_text(tape, "handle");
	tape_add_text(tape, class);
	tape_add_text(tape, file);
}

void tape_add_definitions(struct tape *tape)
{
	for (int i = 0; i < FUNCTIONS; i++)
		add_function(tape, i);
	for (int i = 0; i < STACKS; i++) {
		struct stack_record record = {.header.type = RECORD_STACK, .id = stack_id(i), .depth = DEPTH};

		for (int depth = 0; depth < DEPTH; depth++)
			record.frames[depth] =
				(struct frame_record){id_of((i >> depth) % FUNCTIONS), 10 + (i >> depth), 0};
		tape_add(tape, &record,
		         offsetof(struct stack_record, frames) + DEPTH * sizeof(*record.frames));
	}
}

/* One request on its way onto the tape. */
struct player {
	struct tape *tape;
	struct record header;
	int number;
	int endpoint;
};

static struct record next_header(struct player *player, enum record_type type, int64_t after_ns)
{
	player->header.type = type;
	player->header.at_ns += after_ns;
	return player->header;
}

static void add_start(struct player *player)
{
	struct start_record record = {.header = next_header(player, RECORD_START, 0), .sapi = SAPI_FASTCGI};
	/* Letters, since a number would be taken for an id. */
	CLEANUP(freep)
	char *uri = memory_printf("/api/%cgroup/%citems/%d?page=2", 'a' + player->endpoint / 15,
	                          'a' + player->endpoint % 15, player->number);

	tape_add(player->tape, &record, sizeof(record));
	tape_add_text(player->tape, "php-fpm: pool www");
	tape_add_text(player->tape, "GET");
	tape_add_text(player->tape, "shop.example");
	tape_add_text(player->tape, "");
	tape_add_text(player->tape, uri);
}

static void add_query(struct player *player, int place)
{
	const uint64_t connection = 0x7f0000001000;
	uint64_t stack = stack_id(player->endpoint * 7 + place);
	int64_t wait_ns = (100 + player->number % 397) * NS_PER_US;
	struct call_record call = {
		.header = next_header(player, RECORD_CALL, STEP_NS),
		.stack = stack,
		.connection = connection,
		.system = CALL_MYSQL,
		.action = CALL_QUERY,
	};
	struct off_cpu_record off = {
		.header = next_header(player, RECORD_OFF_CPU, STEP_NS),
		.stack = stack,
		.syscall = SYS_ppoll,
		.in_call = 1,
	};
	struct on_cpu_record on = {next_header(player, RECORD_ON_CPU, wait_ns + STEP_NS), wait_ns, STEP_NS};
	struct progress_record progress = {next_header(player, RECORD_PROGRESS, STEP_NS), connection};
	int table = (player->endpoint + place) % TABLES;
	CLEANUP(freep)
	char *sql = memory_printf(
		"SELECT id, title, updated_at FROM %c%c_items WHERE owner_id = %d AND status = 'open' "
		"ORDER BY updated_at DESC LIMIT 20",
		'g' + table / 10, 'g' + table % 10, player->number);

	tape_add(player->tape, &call, sizeof(call));
	tape_add_text(player->tape, "127.0.0.1 via TCP/IP");
	tape_add_text(player->tape, "");
	tape_add_text(player->tape, sql);
	tape_add(player->tape, &off, sizeof(off));
	tape_add(player->tape, &on, sizeof(on));
	tape_add(player->tape, &progress, sizeof(progress));
}

static void add_end(struct player *player)
{
	struct end_record record = {
		.header = next_header(player, RECORD_END, (200 + player->number % 311) * NS_PER_US),
		.cpu_ns = 300 * NS_PER_US,
		.memory_peak_bytes = 2 << 20,
		.status = player->number % TAPE_FAILED_EVERY ? 200 : 500,
		.ran_script = 1,
	};

	tape_add(player->tape, &record, sizeof(record));
}

int64_t tape_add_requests(struct tape *tape, int count, int queries_each)
{
	struct player player = {.tape = tape};
	unsigned seed = 1;

	for (; player.number < count; player.number++) {
		uint64_t start_ns = player.number * REQUEST_INTERVAL_NS;

		player.header = (struct record){
			.thread = 1 + player.number % THREADS, .request = start_ns, .at_ns = start_ns};
		player.endpoint = rand_r(&seed) % TAPE_ENDPOINTS;
		add_start(&player);
		for (int place = 0; place < queries_each; place++)
			add_query(&player, place);
		if (player.number % TAPE_SAMPLED_EVERY == 0) {
			struct sample_record sample = {next_header(&player, RECORD_SAMPLE, STEP_NS),
			                               stack_id(rand_r(&seed))};

			tape_add(tape, &sample, sizeof(sample));
		}
		add_end(&player);
	}
	return (int64_t)player.header.at_ns;
}
