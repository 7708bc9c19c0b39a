#include "collector/discover/image.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <utlist.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

/* A process chooses its own title and mappings. Further pools are not listed; their requests still count. */
#define POOLS_MAX 4096
#define LIBRARIES_MAX 8

/* Builds with a fixed place run at the same addresses each time, and then share their sites. */
static bool has_twin(const struct attacher *attacher, const struct image *image)
{
	const struct image *other;

	DL_FOREACH(attacher->images, other) {
		if (other != image && other->has_sites && other->load_bias == image->load_bias &&
		    memcmp(&other->php, &image->php, sizeof(image->php)) == 0 &&
		    memcmp(other->build.sites, image->build.sites, sizeof(image->build.sites)) == 0)
			return true;
	}
	return false;
}

static void remove_sites(struct attacher *attacher, const struct image *image, int count)
{
	for (int site = 0; site < count; site++)
		programs_remove_site(attacher->programs, image_site(image, site));
}

static int add_sites(struct attacher *attacher, const struct image *image)
{
	if (has_twin(attacher, image))
		return 0;
	for (int site = 0; site < ENGINE_SITE_COUNT; site++) {
		int error = programs_add_site(attacher->programs, image_site(image, site),
		                              &(struct site){.php = image->php, .meaning = site});
		if (error) {
			remove_sites(attacher, image, site);
			return error;
		}
	}
	return 0;
}

static void set_up(struct attacher *attacher, struct image *image)
{
	const struct php_build *build = &image->build;

	image->php = (struct php_addresses){
		.executor_globals = build->executor_globals + image->load_bias,
		.sapi_globals = build->sapi_globals + image->load_bias,
		.core_globals = build->core_globals + image->load_bias,
		.sapi_module = build->sapi_module + image->load_bias,
		.heap_pointer = build->heap_pointer ? build->heap_pointer + image->load_bias : 0,
		.layout = build->layout_index,
		.sapi = strcmp(build->sapi, "cli") == 0 ? SAPI_CLI : SAPI_FASTCGI,
	};
	if (build->has_mysqlnd)
		image_set_trouble(image, "MySQL queries are not seen: mysqlnd is linked into the executable");
	if (image_is_script(image)) {
		image->uses_breakpoints = false;
		return;
	}

	int error = add_sites(attacher, image);
	image->has_sites = !error;
	if (error == -EEXIST)
		image_set_trouble(image,
		                  "requests are not seen: another PHP build runs at the same addresses");
	else if (error)
		image_set_trouble(image,
		                  "requests are not seen: there are too many PHP masters on this host");
}

struct image *image_join(struct attacher *attacher, pid_t pid, const struct php_build *build,
                         const struct file_identity *file, const struct process_stat *stat)
{
	uint64_t load_bias = stat->code_start - build->code_start;
	struct file_identity opened;
	struct image *image;

	DL_FOREACH(attacher->images, image) {
		if (image->stack_start == stat->stack_start && image->load_bias == load_bias &&
		    file_identity_equal(&image->file, file)) {
			image->process_count++;
			return image;
		}
	}

	/* Uprobes go by this descriptor, so their offsets can never be applied to another file. */
	CLEANUP(closep) int fd = open_regular_file(proc_path_of(pid, "exe").text, &opened);
	if (fd < 0 || !file_identity_equal(&opened, file))
		return NULL;

	image = memory_new(sizeof(*image));
	*image = (struct image){
		.build = *build,
		.file = *file,
		.stack_start = stat->stack_start,
		.load_bias = load_bias,
		.file_fd = take_fd(&fd),
		.process_count = 1,
		.has_jit = true,
		.uses_breakpoints = attacher->use_breakpoints,
		.free_registers = -1,
	};
	DL_APPEND(attacher->images, image);
	if (!build->sapi || strcmp(build->sapi, "cgi-fcgi") == 0 || build->is_thread_safe)
		snprintf(image->build.obstacle, sizeof(image->build.obstacle),
		         "only php-fpm and command-line PHP can be watched");
	if (image_is_supported(image))
		set_up(attacher, image);
	return image;
}

void image_leave(struct attacher *attacher, struct image *image)
{
	struct pool *pool;
	struct pool *next;

	if (--image->process_count > 0)
		return;
	DL_DELETE(attacher->images, image);
	if (image->has_sites && !has_twin(attacher, image))
		remove_sites(attacher, image, ENGINE_SITE_COUNT);
	closer_take(attacher->closer, &image->inherited);
	for (size_t i = 0; i < image->library_count; i++)
		library_release(image->libraries[i].library);
	LL_FOREACH_SAFE(image->pools, pool, next) {
		text_unref(pool->name);
		free(pool);
	}
	close(image->file_fd);
	free(image->libraries);
	text_unref(image->script);
	free(image->trouble);
	free(image);
}

struct survey {
	struct attacher *attacher;
	struct image *image;
	pid_t pid;
	int64_t started_ns;
	bool attached;
	bool has_jit;
	bool copied[ENGINE_SITE_COUNT];
};

static void hold_library(struct survey *survey, const struct client_library *kind,
                         const struct mapping *mapping)
{
	struct image *image = survey->image;

	for (size_t i = 0; i < image->library_count; i++) {
		if (image->libraries[i].start == mapping->start)
			return;
	}
	if (image->library_count == LIBRARIES_MAX)
		return;

	struct proc_path path = mapping_file_path(survey->pid, mapping);
	struct library *library;
	int error = libraries_hold(survey->attacher->libraries, kind, path.text, &image->build, &library);
	if (!error) {
		*ARRAY_APPEND(image->libraries, image->library_count) =
			(struct held_library){mapping->start, library};
		survey->attached |= library_attached_ns(library) >= survey->started_ns;
	} else if (error != -ENOENT && error != -ESRCH) {
		image_set_trouble(image, "%s are not seen: cannot open %s (%s)", kind->gives, mapping->path,
		                  strerror(-error));
	}
}

static void survey_mapping(void *context, const struct mapping *mapping)
{
	struct survey *survey = context;

	if (!mapping->executable)
		return;
	/* Opcache maps its JIT buffer for all workers. */
	survey->has_jit |= mapping->shared;
	for (int site = 0; site < ENGINE_SITE_COUNT; site++) {
		uint64_t address = image_site(survey->image, site);

		if (address >= mapping->start && address < mapping->end)
			survey->copied[site] =
				!mapping->inode || strncmp(mapping->path, "/anon_hugepage", 14) == 0;
	}

	const struct client_library *kind = client_library_at(mapping->path);
	if (kind)
		hold_library(survey, kind, mapping);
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
	}
	return survey.attached;
}

struct pool *image_pool(struct image *image, struct text *name)
{
	struct pool *pool;
	int count = 0;

	LL_FOREACH(image->pools, pool) {
		if (pool->name->id == name->id)
			return pool;
		count++;
	}
	if (count == POOLS_MAX)
		return NULL;
	pool = memory_new(sizeof(*pool));
	pool->name = text_ref(name);
	LL_APPEND(image->pools, pool);
	return pool;
}

void image_set_trouble(struct image *image, const char *format, ...)
{
	char reason[512];
	va_list arguments;

	if (image->trouble)
		return;
	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	image->trouble = memory_copy_string(reason);
	log_warning("a PHP %s is degraded: %s", image->build.version, reason);
}

const char *image_trouble(const struct image *image)
{
	const char *trouble = image_is_supported(image) ? image->trouble : image->build.obstacle;

	for (size_t i = 0; !trouble && i < image->library_count; i++)
		trouble = library_trouble(image->libraries[i].library);
	return trouble;
}
