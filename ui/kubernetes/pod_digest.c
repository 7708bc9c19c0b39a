#include "ui/kubernetes/pod_digest.h"

#include <stdbool.h>
#include <string.h>

#include "common/image_tag.h"
#include "common/memory.h"
#include "common/pod_file.h"

/* A CronJob adds the minutes since 1970 to each Job's name. */
#define MINUTES_LENGTH 8

static const char *string_member(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name));
}

static const json_t *metadata(const json_t *pod, const char *name)
{
	return json_object_get(json_object_get(pod, "metadata"), name);
}

const char *pod_digest_uid(const json_t *pod)
{
	/* The API server has only a mirror of a static pod, under another UID. */
	const char *mirrored = string_member(metadata(pod, "annotations"), "kubernetes.io/config.mirror");

	return mirrored ? mirrored : json_string_value(metadata(pod, "uid"));
}

/* Whether `word`, the last of the controller's name, was added by that one's own controller. */
static bool is_added(const json_t *pod, const char *kind, const char *word)
{
	const json_t *labels = metadata(pod, "labels");
	const char *hash = string_member(labels, "pod-template-hash");

	if (!hash)
		hash = string_member(labels, "rollouts-pod-template-hash");
	if (strcmp(kind, "ReplicaSet") == 0)
		return hash && strcmp(word, hash) == 0;
	return strcmp(kind, "Job") == 0 && strlen(word) == MINUTES_LENGTH &&
	       strspn(word, "0123456789") == MINUTES_LENGTH;
}

/* From the Pod alone, so that no permission beyond pods is needed. */
static json_t *workload_of(const json_t *pod)
{
	const json_t *owner;
	size_t i;

	json_array_foreach(metadata(pod, "ownerReferences"), i, owner) {
		const char *kind = string_member(owner, "kind");
		const char *name = string_member(owner, "name");

		if (!json_is_true(json_object_get(owner, "controller")) || !kind || !name ||
		    strcmp(kind, "Node") == 0)
			continue;

		const char *dash = strrchr(name, '-');
		return dash && is_added(pod, kind, dash + 1) ? json_stringn(name, dash - name)
		                                             : json_string(name);
	}
	return json_null();
}

static json_t *routes_of(const char *annotation)
{
	CLEANUP(freep) char *copy = memory_copy_string(annotation ? annotation : "");
	json_t *routes = json_array();
	char *rest = copy;

	for (const char *route;
	     json_array_size(routes) < POD_ROUTES_MAX && (route = strsep(&rest, ", \t\r\n"));) {
		if (route[0] && strlen(route) <= POD_ROUTE_BYTES_MAX)
			json_array_append_new(routes, json_string(route));
	}
	return routes;
}

static void add_versions(json_t *versions, const json_t *containers)
{
	const json_t *container;
	size_t i;

	json_array_foreach(containers, i, container) {
		const char *image = string_member(container, "image");
		CLEANUP(freep) char *tag = image ? image_tag_of(image) : NULL;

		json_object_set_new(versions, string_member(container, "name"), json_string(tag));
	}
}

json_t *pod_digest(const json_t *pod)
{
	const json_t *annotations = metadata(pod, "annotations");
	const json_t *spec = json_object_get(pod, "spec");
	const char *choice = string_member(annotations, ANNOTATION_ENABLED);
	json_t *versions = json_object();

	/* Whoever wrote "no" or "off" did not mean to be watched. */
	bool enabled = !choice || strcasecmp(choice, "true") == 0;

	add_versions(versions, json_object_get(spec, "initContainers"));
	add_versions(versions, json_object_get(spec, "containers"));
	return json_pack("{s:o, s:b, s:o, s:o}", "workload", workload_of(pod), "enabled", enabled, "routes",
	                 routes_of(string_member(annotations, ANNOTATION_ROUTES)), "versions", versions);
}
