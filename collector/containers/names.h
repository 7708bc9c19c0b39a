/* Names that can be had on the node itself, with no API server. The caller owns each text. */
#pragma once

#include "storage/model.h"

/* From LOGS/pods/NAMESPACE_POD_UID, which the kubelet makes before the pod's first container. */
bool names_find_pod(const char *logs, const char *uid, struct text **ret_namespace, struct text **ret_pod);

/* From LOGS/containers/POD_NAMESPACE_CONTAINER-ID.log, made just after the start. NULL till then. */
struct text *names_find_container(const char *logs, const char *id);

/* From Docker's own folder. Changes nothing if it does not know the container. */
void names_find_docker(const char *folder, const char *id, struct text **ret_name, struct text **ret_version);

/* A pod's name without what its controller has added to the workload's. */
struct text *names_guess_workload(const char *pod);
