/*
 * What apm_pods tells the collector of this node's pods. It is a file, replaced whole at each change, so the
 * last known values outlast the API server and a restart of either program.
 *
 *   {"node": NAME, "pods": {UID: {"workload": NAME or null, "enabled": BOOLEAN, "routes": [PATTERN],
 *                                 "versions": {CONTAINER: TAG}}}}
 *
 * UID is the one in the pod's cgroups.
 */
#pragma once

/* A node holds a few hundred pods. A larger file is not read, and the values before it hold. */
#define POD_FILE_BYTES_MAX (4 << 20)
/* Anyone who may edit a pod sets its routes, and each request is matched against them. More are ignored. */
#define POD_ROUTES_MAX 64
#define POD_ROUTE_BYTES_MAX 200
