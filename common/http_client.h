/*
 * Calls to other servers: ClickHouse, an OTLP receiver, the nodes of a fleet. A client serves one thread at a
 * time, and keeps its connections open. It follows no redirect, and logs nothing.
 *
 * libcurl is loaded with the first client. The collector is the same program, and so never maps it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The contents of PEM files, which a process may no longer be able to open when it connects. NULL for none.
 */
struct http_tls {
	const char *authorities; /* in place of the system's */
	const char *certificate;
	const char *key;
};

struct http_client;

/* Copies `tls`, which may be NULL. A failure to load libcurl is logged, with its remedy. */
int http_client_new(const struct http_tls *tls, struct http_client **ret);
void http_client_free(struct http_client *client);

struct http_call {
	const char *url;            /* http or https */
	const char *const *headers; /* "Name: value", up to a NULL; or NULL */
	const char *user;           /* "name:password" for basic authentication, or NULL */
	const void *body;           /* NULL for a GET */
	size_t body_bytes;
	bool compresses; /* sends the body with gzip */
	bool is_direct;  /* ignores the proxy that the environment names */
	/* Else it is sent again, unnoticed, if a kept connection ends without an answer. */
	bool is_never_repeated;
	int64_t timeout_ms;
	size_t answer_bytes_max;

	/* The outcome. */
	int error; /* 0 if an answer came, else -ETIMEDOUT, -EMSGSIZE, or -ENOTCONN for any other cause */
	char words[256]; /* for `error` */
	long status;
	char *answer; /* with a NUL after it; never NULL without an error */
	size_t answer_bytes;
	int64_t retry_after_s; /* 0 without that header */
	char local_address[64];
};

/* Makes the calls at the same time, and returns when all have an outcome. */
void http_client_call(struct http_client *client, struct http_call *calls, size_t count);
/* Frees the answer. Suits CLEANUP(). */
void http_call_clear(struct http_call *call);
