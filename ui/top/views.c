#include "ui/top/views.h"

#include <stdarg.h>
#include <string.h>

#include "common/memory.h"
#include "ui/top/functions.h"

/* A function can have hundreds of callers, and the lightest say nothing. */
#define SHARES_SHOWN_MAX 15

__attribute__((format(printf, 2, 3))) static void add_line(json_t *lines, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	json_array_append_new(lines, json_vsprintf(format, arguments));
	va_end(arguments);
}

/* The rows of a ranking, each with its share of the time that they took together. */
static json_t *with_shares(json_t *list)
{
	json_t *rows = json_array();
	double sum_us = 0;
	json_t *row;
	size_t i;

	json_array_foreach(list, i, row)
		sum_us += member_number(row, "total_us");
	json_array_foreach(list, i, row) {
		double total_us = member_number(row, "total_us");

		json_object_set_new(row, "share", json_ratio(100 * total_us, sum_us));
		json_object_set_new(row, "mean_us", json_ratio(total_us, member_number(row, "count")));
		json_array_append(rows, row);
	}
	return rows;
}

static void describe_durations(const json_t *row, const char *noun, json_t *lines)
{
	add_line(lines, "%s: %s, mean %s, p50 %s, p95 %s, p99 %s, max %s", noun,
	         member_words(row, "count", VALUE_COUNT).chars,
	         member_words(row, "mean_us", VALUE_DURATION).chars,
	         member_words(row, "p50_us", VALUE_DURATION).chars,
	         member_words(row, "p95_us", VALUE_DURATION).chars,
	         member_words(row, "p99_us", VALUE_DURATION).chars,
	         member_words(row, "max_us", VALUE_DURATION).chars);
}

static json_t *endpoint_rows(json_t *answer)
{
	json_t *rows = with_shares(json_object_get(answer, "endpoints"));
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		json_auto_t *kinds = ranked_members(json_object_get(row, "time_us"), 0);
		const json_t *most = json_array_get(kinds, 0);

		json_object_set_new(
			row, "key",
			json_sprintf("%s: %s", member_text(row, "service"), member_text(row, "name")));
		json_object_set_new(
			row, "error_share",
			json_ratio(100 * member_number(row, "errors"), member_number(row, "count")));
		if (most)
			json_object_set_new(row, "mostly",
			                    json_sprintf("%s %.0f%%", member_text(most, "name"),
			                                 member_number(most, "percent")));
	}
	return rows;
}

static void describe_endpoint(json_t *row, json_t *lines)
{
	json_auto_t *kinds = ranked_members(json_object_get(row, "time_us"), 0);
	CLEANUP(freep) char *split = memory_copy_string("Each request:");
	json_t *kind;
	size_t i;

	add_line(lines, "%s", member_text(row, "key"));
	describe_durations(row, "Requests", lines);
	json_array_foreach(kinds, i, kind) {
		CLEANUP(freep) char *before = split;
		json_object_set_new(
			kind, "mean_us",
			json_ratio(member_number(kind, "value"), member_number(row, "timed_count")));

		split = memory_printf("%s%s %s %s", before, i ? "," : "", member_text(kind, "name"),
		                      member_words(kind, "mean_us", VALUE_DURATION).chars);
	}
	if (json_array_size(kinds))
		add_line(lines, "%s", split);
}

static json_t *function_rows(json_t *answer)
{
	json_t *rows = functions_from_profile(answer);
	double whole = member_number(answer, "total");
	enum value_kind unit =
		strcmp(member_text(answer, "kind"), "wall") == 0 ? VALUE_DURATION : VALUE_COUNT;
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row) {
		double self = member_number(row, "self");
		double total = member_number(row, "total");

		json_object_set_new(row, "self_share", json_ratio(100 * self, whole));
		json_object_set_new(row, "total_share", json_ratio(100 * total, whole));
		json_object_set_new(row, "weights",
		                    json_sprintf("%s: %s in itself, %s with what it calls",
		                                 unit == VALUE_COUNT ? "CPU samples" : "Wall time",
		                                 number_words(self, unit).chars,
		                                 number_words(total, unit).chars));
	}
	return rows;
}

static void describe_shares(json_t *row, const char *member, const char *relation, json_t *lines)
{
	json_auto_t *shares = ranked_members(json_object_get(row, member), member_number(row, "total"));
	size_t count = json_array_size(shares);

	for (size_t i = 0; i < count && i < SHARES_SHOWN_MAX; i++) {
		const json_t *share = json_array_get(shares, i);

		add_line(lines, "%6s %s %s", member_words(share, "percent", VALUE_PERCENT).chars, relation,
		         member_text(share, "name"));
	}
	if (count > SHARES_SHOWN_MAX)
		add_line(lines, "       and %zu more", count - SHARES_SHOWN_MAX);
}

static void describe_function(json_t *row, json_t *lines)
{
	add_line(lines, "%s", member_text(row, "function"));
	add_line(lines, "%s", member_text(row, "weights"));
	describe_shares(row, "lines", "at", lines);
	describe_shares(row, "callers", "from", lines);
}

static json_t *query_rows(json_t *answer)
{
	json_t *rows = with_shares(json_object_get(answer, "queries"));
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		json_object_set(row, "key", json_object_get(row, "id"));
	return rows;
}

static void describe_query(json_t *row, json_t *lines)
{
	json_t *caller;
	size_t i;

	add_line(lines, "%s", member_text(row, "text"));
	describe_durations(row, "Runs", lines);
	json_array_foreach(json_object_get(row, "callers"), i, caller) {
		CLEANUP(freep) char *place = frame_words(caller);

		add_line(lines, "%6s from %s", member_words(caller, "count", VALUE_COUNT).chars, place);
	}
	if (json_is_true(json_object_get(row, "callers_truncated")))
		add_line(lines, "       and from other places");
}

static json_t *live_rows(json_t *answer)
{
	json_t *rows = json_array();
	json_t *row;
	size_t i;

	json_array_foreach(json_object_get(answer, "requests"), i, row) {
		const json_t *innermost = json_array_get(json_object_get(row, "stack"), 0);
		struct words pid = member_words(row, "pid", VALUE_COUNT);

		/* Outside a fleet, a node tells no rows apart. */
		if (!json_object_get(answer, "answered"))
			json_object_del(row, "node");
		json_object_set_new(row, "key",
		                    json_object_get(row, "node")
		                            ? json_sprintf("%s on %s", pid.chars, member_text(row, "node"))
		                            : json_string(pid.chars));
		json_object_set(row, "function", json_object_get(innermost, "function"));
		json_array_append(rows, row);
	}
	return rows;
}

static void describe_live(json_t *row, json_t *lines)
{
	json_t *frame;
	size_t i;

	add_line(lines, "%s: worker %s, %s into %s", member_text(row, "service"), member_text(row, "key"),
	         member_words(row, "elapsed_us", VALUE_DURATION).chars, member_text(row, "path"));
	json_array_foreach(json_object_get(row, "stack"), i, frame) {
		CLEANUP(freep) char *place = frame_words(frame);

		add_line(lines, "%6s %s", i ? "from" : "in", place);
	}
}

/* clang-format off */
const struct view views[VIEW_COUNT] = {
	[VIEW_ENDPOINTS] = {
		.name = "endpoints",
		.title = "Endpoints",
		.route = "endpoints",
		.nothing = "No request ended in this range.",
		.columns = {
			{"TOTAL", "total_us", VALUE_DURATION, 0},
			{"SHARE", "share", VALUE_PERCENT, 5},
			{"COUNT", "count", VALUE_COUNT, 1},
			{"ERRORS", "error_share", VALUE_PERCENT, 2},
			{"P50", "p50_us", VALUE_DURATION, 6},
			{"P95", "p95_us", VALUE_DURATION, 1},
			{"P99", "p99_us", VALUE_DURATION, 7},
			{"MAX", "max_us", VALUE_DURATION, 8},
			{"MOSTLY", "mostly", VALUE_TEXT, 3},
			{"SERVICE", "service", VALUE_TEXT, 4},
			{"ENDPOINT", "name", VALUE_TEXT, 0},
		},
		.make_rows = endpoint_rows,
		.describe = describe_endpoint,
	},
	[VIEW_FUNCTIONS] = {
		.name = "functions",
		.title = "Functions",
		.route = "profile",
		.nothing = "No PHP code was sampled in this range.",
		.columns = {
			{"SELF", "self_share", VALUE_PERCENT, 0},
			{"TOTAL", "total_share", VALUE_PERCENT, 1},
			{"FUNCTION", "function", VALUE_TEXT, 0},
		},
		.make_rows = function_rows,
		.describe = describe_function,
	},
	[VIEW_QUERIES] = {
		.name = "queries",
		.title = "Queries",
		.route = "queries",
		.nothing = "No query ran in this range.",
		.columns = {
			{"TOTAL", "total_us", VALUE_DURATION, 0},
			{"SHARE", "share", VALUE_PERCENT, 3},
			{"COUNT", "count", VALUE_COUNT, 1},
			{"MEAN", "mean_us", VALUE_DURATION, 4},
			{"P95", "p95_us", VALUE_DURATION, 2},
			{"MAX", "max_us", VALUE_DURATION, 5},
			{"STATEMENT", "text", VALUE_TEXT, 0},
		},
		.make_rows = query_rows,
		.describe = describe_query,
	},
	[VIEW_LIVE] = {
		.name = "live",
		.title = "Live",
		.route = "live",
		.nothing = "No request is in flight.",
		.columns = {
			{"ELAPSED", "elapsed_us", VALUE_DURATION, 0},
			{"PID", "pid", VALUE_COUNT, 2},
			{"STATE", "state", VALUE_TEXT, 1},
			{"FUNCTION", "function", VALUE_TEXT, 3},
			{"SERVICE", "service", VALUE_TEXT, 4},
			{"NODE", "node", VALUE_TEXT, 1},
			{"ENDPOINT", "endpoint", VALUE_TEXT, 0},
		},
		.make_rows = live_rows,
		.describe = describe_live,
	},
};
/* clang-format on */
