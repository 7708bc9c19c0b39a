/* The little that the collector needs of a Pod. All else in it, its environment included, is dropped. */
#pragma once

#include <jansson.h>

#define ANNOTATION_ENABLED "phpapm/enabled"
#define ANNOTATION_ROUTES "phpapm/routes"

/* The one in its cgroups; NULL if `pod` is no Pod. */
const char *pod_digest_uid(const json_t *pod);

/* As in common/pod_file.h. */
json_t *pod_digest(const json_t *pod);
