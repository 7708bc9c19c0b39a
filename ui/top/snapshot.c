#include "ui/top/snapshot.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "common/memory.h"

static json_t *parameters_of(const struct question *question)
{
	json_t *parameters = json_pack("{s:o}", "from", json_sprintf("-%" PRId64 "s", question->range_s));

	/* A name that is not UTF-8 matches nothing, where leaving it out would match everything. */
	if (question->service)
		json_object_set_new(parameters, "service", json_string_nocheck(question->service));
	if (question->endpoint)
		json_object_set_new(parameters, "endpoint", json_string_nocheck(question->endpoint));
	if (question->node)
		json_object_set_new(parameters, "node", json_string_nocheck(question->node));
	return parameters;
}

static void replace(json_t **place, json_t *value)
{
	json_decref(*place);
	*place = value;
}

int snapshot_gather_totals(struct snapshot *snapshot, struct client *client, const struct question *question)
{
	json_auto_t *parameters = parameters_of(question);
	json_auto_t *series = NULL;
	json_t *targets = NULL;
	json_t *status = NULL;
	int error = client_get(client, "timeseries", parameters, &series);

	if (error)
		return error;
	/* With a stalled collector this fails alone, and what is stored is still worth showing. */
	error = client_get(client, "targets", parameters, &targets);
	if (error && (error != -EREMOTEIO || !strstr(client_error(client), "the collector does not answer")))
		return error;
	replace(&snapshot->summary, json_incref(json_object_get(series, "summary")));
	replace(&snapshot->targets, targets);
	/* It only adds a warning. */
	if (targets)
		client_get(client, "status", parameters, &status);
	replace(&snapshot->status, status);
	snapshot->lossy = json_is_true(json_object_get(series, "lossy"));
	return 0;
}

int snapshot_gather_rows(struct snapshot *snapshot, struct client *client, const struct question *question)
{
	const struct view *view = &views[question->view];
	json_auto_t *parameters = parameters_of(question);
	json_auto_t *answer = NULL;

	if (question->view == VIEW_FUNCTIONS)
		json_object_set_new(parameters, "kind", json_string(question->wall ? "wall" : "cpu"));
	/* Only the collector knows what is in flight. */
	if (question->view != VIEW_LIVE || snapshot->targets) {
		int error = client_get(client, view->route, parameters, &answer);

		if (error)
			return error;
	}
	replace(&snapshot->rows, view->make_rows(answer));
	replace(&snapshot->pools, json_incref(json_object_get(answer, "pools")));
	/* It is this answer that the rows may be missing from. */
	if (json_object_get(answer, "unanswered"))
		json_object_set(snapshot->targets, "unanswered", json_object_get(answer, "unanswered"));
	snapshot->truncated = json_is_true(json_object_get(answer, "truncated"));
	snapshot->taken = time(NULL);
	return 0;
}

void snapshot_clear(struct snapshot *snapshot)
{
	json_decref(snapshot->summary);
	json_decref(snapshot->targets);
	json_decref(snapshot->status);
	json_decref(snapshot->rows);
	json_decref(snapshot->pools);
	*snapshot = (struct snapshot){0};
}

static bool is_fleet(const struct snapshot *snapshot)
{
	return strcmp(member_text(snapshot->targets, "collector"), "fleet") == 0;
}

static char *target_warning(const struct snapshot *snapshot, const json_t *target, const char *loss)
{
	return memory_printf("%s%s%s%s is %s: %s", loss, member_text(target, "service"),
	                     is_fleet(snapshot) ? " on " : "",
	                     is_fleet(snapshot) ? member_text(target, "node") : "",
	                     member_text(target, "state"), member_text(target, "reason"));
}

/* That is how they were set up, and must hide no other warning. */
static bool all_only_ship(const json_t *unanswered)
{
	const json_t *node;
	size_t i;

	json_array_foreach(unanswered, i, node) {
		if (!json_is_true(json_object_get(node, "only_ships")))
			return false;
	}
	return true;
}

char *snapshot_warning(const struct snapshot *snapshot)
{
	const char *loss = snapshot->lossy ? "Data was lost in this range: counts may be low. " : "";
	json_t *target;
	size_t i;

	if (snapshot->summary && !snapshot->targets)
		return memory_printf("%sThe collector does not answer: it is stopped or short of CPU.", loss);

	CLEANUP(freep) char *unanswered = unanswered_words(snapshot->targets);
	if (unanswered && !all_only_ship(json_object_get(snapshot->targets, "unanswered")))
		return memory_printf("%s%s", loss, unanswered);

	const json_t *store = json_object_get(snapshot->status, "store");
	if (json_is_string(json_object_get(store, "trouble")))
		return memory_printf("Nothing is being stored: %s.", member_text(store, "trouble"));
	if (json_array_size(json_object_get(json_object_get(snapshot->status, "collector"), "shed")))
		return memory_copy_string(
			"phpapm is over its budget of CPU, and sheds detail. Requests are still counted.");
	json_array_foreach(json_object_get(snapshot->targets, "targets"), i, target) {
		if (strcmp(member_text(target, "state"), "ok") != 0)
			return target_warning(snapshot, target, loss);
	}
	return loss[0] ? memory_printf("%sThe Status page says why.", loss) : TAKE(unanswered);
}

const char *snapshot_why_empty(const struct snapshot *snapshot, enum view_id view)
{
	bool idle = member_number(snapshot->summary, "count") == 0;

	if (view != VIEW_LIVE && !idle)
		return views[view].nothing;
	if (!snapshot->targets)
		return "Unknown until the collector answers.";
	if (strcmp(member_text(snapshot->targets, "collector"), "absent") == 0)
		return view == VIEW_LIVE
		               ? "No collector is attached: only 'phpapm run' sees requests in flight."
		               : "Nothing is stored for this range, and no collector is attached.";
	if (is_fleet(snapshot) && view != VIEW_LIVE)
		return "No node has shipped such a request for this range.";
	if (is_fleet(snapshot))
		return json_array_size(json_object_get(snapshot->targets, "answered"))
		               ? "No request is in flight on the nodes that answered."
		               : "Unknown: no node that runs this has answered.";
	if (json_array_size(json_object_get(snapshot->targets, "targets")) == 0)
		return "No such PHP process is watched: check --service, and the collector's --pid.";
	return views[view].nothing;
}

/* Unknown if it is for any pool. */
static struct words sum_over_pools(json_t *pools, const char *member)
{
	double sum = 0;
	json_t *pool;
	size_t i;

	json_array_foreach(pools, i, pool) {
		if (!json_is_number(json_object_get(pool, member)))
			return (struct words){VALUE_UNKNOWN};
		sum += member_number(pool, member);
	}
	return number_words(sum, VALUE_COUNT);
}

char *snapshot_workers(const struct snapshot *snapshot)
{
	json_t *pools = snapshot->pools;

	if (!json_array_size(pools))
		return NULL;
	return memory_printf("%s busy, %s idle, %s queued", sum_over_pools(pools, "busy").chars,
	                     sum_over_pools(pools, "idle").chars, sum_over_pools(pools, "queued").chars);
}
