#include "storage/clickhouse/outbox.h"

#include "common/clock.h"
#include "common/memory.h"
#include "storage/clickhouse/glossary.h"
#include "storage/clickhouse/request_row.h"

/* The ids that were sent today take 2 MiB. When half of the slots are used, all are forgotten and sent anew.
 */
#define NAMED_SLOTS (1 << 18)

struct outbox {
	struct connection *connection;
	uint64_t source;
	int64_t day_s;
	uint64_t *named; /* open addressing: uthash would take nine times the memory */
	size_t named_count;
	struct encoder names;
	struct tally sums[ROLLUP_KIND_COUNT];
	struct request_rows requests;
};

struct outbox *outbox_new(struct connection *connection, uint64_t source)
{
	struct outbox *outbox = memory_new(sizeof(*outbox));

	outbox->connection = connection;
	outbox->source = source;
	outbox->named = memory_new(NAMED_SLOTS * sizeof(*outbox->named));
	return outbox;
}

void outbox_free(struct outbox *outbox)
{
	if (!outbox)
		return;
	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++)
		tally_clear(&outbox->sums[kind]);
	encoder_clear(&outbox->names);
	encoder_clear(&outbox->requests.index);
	encoder_clear(&outbox->requests.details);
	free(outbox->named);
	free(outbox);
}

static void forget_names(struct outbox *outbox)
{
	if (outbox->named_count)
		memset(outbox->named, 0, NAMED_SLOTS * sizeof(*outbox->named));
	outbox->named_count = 0;
}

void outbox_set_time(struct outbox *outbox, int64_t unix_s)
{
	int64_t day_s = period_start(unix_s, DAY_S);

	if (day_s == outbox->day_s)
		return;
	outbox_send(outbox);
	forget_names(outbox);
	outbox->day_s = day_s;
}

/* The id's, or the free one where it belongs. */
static uint64_t *slot_for(const struct outbox *outbox, uint64_t id)
{
	/* Some kinds of id are always odd. */
	size_t at = id / 2 % NAMED_SLOTS;

	while (outbox->named[at] && outbox->named[at] != id)
		at = (at + 1) % NAMED_SLOTS;
	return &outbox->named[at];
}

bool outbox_has_named(const struct outbox *outbox, uint64_t id)
{
	return *slot_for(outbox, id) == id;
}

static void add_name(struct outbox *outbox, uint64_t id, const struct text *text, const uint64_t *parts,
                     size_t part_count)
{
	if (outbox->named_count == NAMED_SLOTS / 2)
		forget_names(outbox);
	*slot_for(outbox, id) = id;
	outbox->named_count++;
	put_number(&outbox->names, outbox->day_s);
	put_number(&outbox->names, id);
	put_string(&outbox->names, text ? text->chars : "", text ? text->length : 0);
	put_numbers(&outbox->names, parts, part_count);
}

uint64_t outbox_name_text(struct outbox *outbox, const struct text *text)
{
	if (text && !outbox_has_named(outbox, text->id))
		add_name(outbox, text->id, text, NULL, 0);
	return text_id(text);
}

static void name_frame(struct outbox *outbox, const struct frame *frame, uint64_t parts[FRAME_PARTS])
{
	parts[0] = outbox_name_text(outbox, frame->function);
	parts[1] = outbox_name_text(outbox, frame->file);
	parts[2] = frame->line;
}

uint64_t outbox_name_stack(struct outbox *outbox, const struct stack *stack)
{
	if (!stack || outbox_has_named(outbox, stack->id))
		return stack ? stack->id : 0;

	size_t count = (size_t)stack->depth * FRAME_PARTS;
	CLEANUP(freep) uint64_t *parts = memory_resize(NULL, count + 1, sizeof(*parts));

	for (size_t i = 0; i < stack->depth; i++)
		name_frame(outbox, &stack->frames[i], &parts[i * FRAME_PARTS]);
	add_name(outbox, stack->id, NULL, parts, count);
	return stack->id;
}

uint64_t outbox_name_subject(struct outbox *outbox, const struct subject *subject)
{
	uint64_t id = subject_id(subject);
	uint64_t parts[SUBJECT_PARTS] = {0};

	if (outbox_has_named(outbox, id))
		return id;
	name_frame(outbox, &subject->place, parts);
	parts[FRAME_PARTS] = outbox_name_text(outbox, subject->label);
	parts[FRAME_PARTS + 1] = outbox_name_text(outbox, subject->system);
	parts[FRAME_PARTS + 2] = outbox_name_text(outbox, subject->statement);
	add_name(outbox, id, NULL, parts, ARRAY_LENGTH(parts));
	return id;
}

struct labels outbox_name_series(struct outbox *outbox, const struct series *series)
{
	outbox_name_text(outbox, series->service);
	outbox_name_text(outbox, series->version);
	outbox_name_text(outbox, series->namespace);
	outbox_name_text(outbox, series->pod);
	outbox_name_text(outbox, series->endpoint);
	return labels_of(series);
}

size_t outbox_name_bytes(const struct outbox *outbox)
{
	return outbox->names.length;
}

void outbox_send_names(struct outbox *outbox)
{
	connection_insert(outbox->connection, "names (day_s, id, text, parts)", &outbox->names);
}

void outbox_add_sum(struct outbox *outbox, enum rollup_kind kind, struct spool_period period,
                    const struct tally_line *line)
{
	const struct sums_table *table = sums_table(kind);
	bool is_lone = period.length_s == HOUR_S;
	struct tally_key wider = line->key;

	for (wider.scope = 0; wider.scope < SCOPE_COUNT; wider.scope++) {
		wider.labels.endpoint = wider.scope & SCOPE_ENDPOINT ? line->key.labels.endpoint : 0;
		wider.labels.pod = wider.scope & SCOPE_NODE ? line->key.labels.pod : 0;
		for (wider.tier = 0; wider.tier < TIER_COUNT; wider.tier++) {
			if (!(table->tiers[wider.scope] & 1 << wider.tier) ||
			    is_lone != (wider.tier == TIER_LONE_HOUR))
				continue;
			wider.start_s = period_start(period.start_s, tier_length_s(wider.tier));
			tally_widen(tally_add(&outbox->sums[kind], &wider, &line->measures),
			            line->first_minute_s, line->last_minute_s);
		}
	}
}

void outbox_add_request(struct outbox *outbox, const struct request *request)
{
	outbox_set_time(outbox, (request->start_unix_us + request->wall_us) / US_PER_S);
	request_rows_add(&outbox->requests, outbox, outbox->source, request);
}

size_t outbox_size_bytes(const struct outbox *outbox)
{
	size_t bytes = outbox->names.length + outbox->requests.index.length + outbox->requests.details.length;

	for (enum rollup_kind kind = 0; kind < ROLLUP_KIND_COUNT; kind++)
		bytes += outbox->sums[kind].size_bytes;
	return bytes;
}

static void send_sums(struct outbox *outbox, enum rollup_kind kind)
{
	const struct sums_table *table = sums_table(kind);
	CLEANUP(encoder_clear) struct encoder rows = {0};
	CLEANUP(sql_clear) struct sql into = {0};

	TALLY_FOR_EACH(line, &outbox->sums[kind]) {
		put_sized(&rows, line->key.scope, 1);
		put_sized(&rows, line->key.tier, 1);
		put_number(&rows, line->key.scope & SCOPE_NODE ? outbox->source : 0);
		put_number(&rows, line->key.start_s);
		labels_put(&rows, &line->key.labels);
		put_number(&rows, line->key.query);
		put_number(&rows, line->key.subject);
		put_number(&rows, outbox->source);
		put_extreme(&rows, true, line->first_minute_s);
		put_extreme(&rows, true, line->last_minute_s);
		sums_put_measures(&rows, table, &line->measures);
	}
	tally_clear(&outbox->sums[kind]);
	sql_add(&into,
	        "%s (scope, tier, source, start_s, " LABEL_COLUMNS
	        ", query, subject, sender, first_minute_s, last_minute_s",
	        table->name);
	sums_add_columns(&into, table);
	sql_add(&into, ")");
	connection_insert(outbox->connection, sql_chars(&into), &rows);
}

void outbox_send(struct outbox *outbox)
{
	outbox_send_names(outbox);
	request_rows_send(&outbox->requests, outbox->connection);
	/* The requests' counts go last: who sees those sees all else of their time. */
	for (int kind = ROLLUP_KIND_COUNT - 1; kind >= 0; kind--)
		send_sums(outbox, kind);
}
