/* A ClickHouse URL as people type it: "ch:8123", "https://ch:8443/apm", "https://proxy/ch/?database=apm". */
#pragma once

#define DEFAULT_DATABASE "phpapm"

struct address {
	char *server;   /* with its scheme and path; fit for showing */
	char *database; /* letters, digits and underscores */
	char *cluster;  /* the same, and hyphens; NULL for a single server */
	char *settings; /* the URL's other parameters, each with a "&" before it */
};

/* NULL, or what to give instead. `*ret` needs clearing either way. */
const char *address_parse(const char *url, struct address *ret);
/* Suits CLEANUP(). */
void address_clear(struct address *address);
