#include "collector/discover/survey.h"

#include <errno.h>
#include <string.h>

#include "collector/discover/opcache.h"
#include "common/clock.h"
#include "common/memory.h"

/* A process chooses its own mappings. Further libraries are not probed. */
#define LIBRARIES_MAX 12

struct survey {
	struct attacher *attacher;
	struct image *image;
	pid_t pid;
	int64_t started_ns;
	bool attached;
	bool has_jit;
	struct opcache opcache;
	bool copied[ENGINE_SITE_COUNT];
	bool queries_copied;
};

static void hold_library(struct survey *survey, const struct client_library *kind,
                         const struct mapping *mapping)
{
	struct image *image = survey->image;

	for (size_t i = 0; i < image->library_count; i++) {
		const struct held_library *held = &image->libraries[i];

		if (held->start == mapping->start && held->inode == mapping->inode && held->kind == kind)
			return;
	}
	if (image->library_count == LIBRARIES_MAX)
		return;

	struct proc_path path = mapping_file_path(survey->pid, mapping);
	struct library *library;
	int error = libraries_hold(survey->attacher->libraries, kind, path.text, &image->build, &library);
	if (!error) {
		*ARRAY_APPEND(image->libraries, image->library_count) =
			(struct held_library){mapping->start, mapping->inode, kind, library};
		survey->attached |= library_attached_ns(library) >= survey->started_ns;
	} else if (error != -ENOENT && error != -ESRCH) {
		image_set_trouble(image, "%s are not seen: cannot open %s (%s)", kind->gives, mapping->path,
		                  strerror(-error));
	}
}

static bool holds(const struct mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

static void note_copied_code(struct survey *survey, const struct mapping *mapping)
{
	const struct image *image = survey->image;
	const struct library_probes *queries = &image->build.mysqlnd_probes;

	for (int site = 0; site < ENGINE_SITE_COUNT; site++)
		survey->copied[site] |= holds(mapping, image_site(image, site));
	for (size_t i = 0; i < queries->count; i++)
		survey->queries_copied |= holds(mapping, image->load_bias + queries->probes[i].address);
}

static void survey_mapping(void *context, const struct mapping *mapping)
{
	struct survey *survey = context;
	const struct image *image = survey->image;

	/* Apache makes a new opcache at each restart, under the same image. */
	if (!survey->opcache.bytes && image->php.sapi != SAPI_APACHE && !image_is_script(image))
		opcache_find(survey->pid, mapping, &survey->opcache);
	if (!mapping->executable)
		return;
	/* Opcache maps its JIT buffer for all workers. */
	survey->has_jit |= mapping->shared;
	if (!mapping->inode || is_huge_page_path(mapping->path))
		note_copied_code(survey, mapping);

	const struct client_library *kind = client_library_at(mapping->path);
	if (kind)
		hold_library(survey, kind, mapping);
	if (image->php.sapi == SAPI_APACHE && holds(mapping, image_site(image, SITE_REQUEST_START))) {
		/* Queries first, so that no request is counted without them. */
		if (image->build.has_mysqlnd)
			hold_library(survey, &client_library_mysqlnd, mapping);
		hold_library(survey, &library_mod_php, mapping);
	}
}

bool image_survey(struct attacher *attacher, struct image *image, pid_t pid, bool started)
{
	struct survey survey = {
		.attacher = attacher, .image = image, .pid = pid, .started_ns = clock_monotonic_ns()};

	if (process_each_mapping(pid, survey_mapping, &survey) == 0 && started) {
		image->settled = true;
		image->has_jit = survey.has_jit;
		image->edges_copied = survey.copied[SITE_REQUEST_START] || survey.copied[SITE_REQUEST_END];
		image->errors_copied = survey.copied[SITE_THROW] || survey.copied[SITE_BAILOUT];
		image->queries_copied = survey.queries_copied;
		image->opcache = survey.opcache;
		if (image->opcache.bytes)
			image_share_opcache(attacher, image);
	}
	return survey.attached;
}
