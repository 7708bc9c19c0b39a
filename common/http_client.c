#include "common/http_client.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <zlib.h>

#include "common/http_url.h"
#include "common/log.h"
#include "common/memory.h"

#define CURL_LIBRARY "libcurl.so.4"
/* Further calls wait for one of these to end. */
#define CONNECTIONS_MAX 128L

#define GZIP_HEADER 16
#define GZIP_MEMORY_LEVEL 8

#define CURL_FUNCTIONS(X) \
	X(global_init) \
	X(easy_init) \
	X(easy_setopt) \
	X(easy_getinfo) \
	X(easy_strerror) \
	X(easy_cleanup) \
	X(multi_init) \
	X(multi_setopt) \
	X(multi_add_handle) \
	X(multi_remove_handle) \
	X(multi_perform) \
	X(multi_poll) \
	X(multi_info_read) \
	X(multi_cleanup) \
	X(slist_append) \
	X(slist_free_all)

static struct {
#define X(name) __typeof__(curl_##name) *(name);
	CURL_FUNCTIONS(X)
#undef X
	bool is_loaded;
} curl;

struct http_client {
	CURLM *multi;
	char *authorities;
	char *certificate;
	char *key;
};

/* One call while it runs. */
struct transfer {
	struct http_call *call;
	CURL *easy;
	struct curl_slist *headers;
	void *compressed;
	size_t capacity; /* of the answer */
	bool is_too_long;
	int attempts;
};

static void load_curl(void)
{
	void *library = dlopen(CURL_LIBRARY, RTLD_NOW);
	bool whole = library != NULL;

#define X(name) whole = whole && (curl.name = dlsym(library, "curl_" #name));
	CURL_FUNCTIONS(X)
#undef X
	if (!whole)
		log_error("cannot load %s (%s): install libcurl 7.85 or later", CURL_LIBRARY, dlerror());
	else if (curl.global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		log_error("cannot start libcurl: check the configuration of its TLS library");
	else
		curl.is_loaded = true;
}

static char *copy_or_null(const char *string)
{
	return string ? memory_copy_string(string) : NULL;
}

int http_client_new(const struct http_tls *tls, struct http_client **ret)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_curl);
	if (!curl.is_loaded)
		return -ELIBACC;

	struct http_client *client = memory_new(sizeof(*client));

	client->multi = curl.multi_init();
	if (!client->multi)
		abort(); /* out of memory: see common/memory.h */
	curl.multi_setopt(client->multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, CONNECTIONS_MAX);
	if (tls) {
		client->authorities = copy_or_null(tls->authorities);
		client->certificate = copy_or_null(tls->certificate);
		client->key = copy_or_null(tls->key);
	}
	*ret = client;
	return 0;
}

void http_client_free(struct http_client *client)
{
	if (!client)
		return;
	curl.multi_cleanup(client->multi);
	free(client->authorities);
	free(client->certificate);
	free(client->key);
	free(client);
}

void http_call_clear(struct http_call *call)
{
	free(TAKE(call->answer));
	call->answer_bytes = 0;
}

static size_t take_answer(char *bytes, size_t size, size_t count, void *context)
{
	struct transfer *transfer = context;
	struct http_call *call = transfer->call;
	size_t length = size * count;

	transfer->is_too_long = call->answer_bytes + length > call->answer_bytes_max;
	if (transfer->is_too_long)
		return 0;
	if (call->answer_bytes + length >= transfer->capacity) {
		transfer->capacity = 2 * (call->answer_bytes + length);
		call->answer = memory_resize(call->answer, transfer->capacity + 1, 1);
	}
	memcpy(call->answer + call->answer_bytes, bytes, length);
	call->answer_bytes += length;
	call->answer[call->answer_bytes] = '\0';
	return length;
}

/* The server may have done what the first attempt asked. */
static int allow_one_attempt(void *context, char *server, char *local, int server_port, int local_port)
{
	struct transfer *transfer = context;

	(void)server;
	(void)local;
	(void)server_port;
	(void)local_port;
	return ++transfer->attempts > 1 ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static void set_pem(CURL *easy, CURLoption option, char *pem)
{
	if (pem)
		curl.easy_setopt(easy, option, &(struct curl_blob){pem, strlen(pem), CURL_BLOB_NOCOPY});
}

static void set_authorities(CURL *easy, char *pem)
{
	/* libcurl leaves these variables to the program. */
	const char *file = getenv("SSL_CERT_FILE");
	const char *folder = getenv("SSL_CERT_DIR");

	set_pem(easy, CURLOPT_CAINFO_BLOB, pem);
	if (!pem && file && file[0])
		curl.easy_setopt(easy, CURLOPT_CAINFO, file);
	if (pem || (folder && folder[0]))
		curl.easy_setopt(easy, CURLOPT_CAPATH, pem ? NULL : folder);
}

static void add_header(struct transfer *transfer, const char *header)
{
	transfer->headers = curl.slist_append(transfer->headers, header);
}

/* The quickest level: this runs beside PHP. */
static void *gzip_compress(const void *bytes, size_t length, size_t *ret_length)
{
	z_stream stream = {.next_in = (Bytef *)bytes, .avail_in = length};

	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + GZIP_HEADER, GZIP_MEMORY_LEVEL,
	                 Z_DEFAULT_STRATEGY) != Z_OK)
		abort();
	stream.avail_out = deflateBound(&stream, length);

	void *compressed = memory_resize(NULL, stream.avail_out, 1);

	stream.next_out = compressed;
	deflate(&stream, Z_FINISH);
	*ret_length = stream.total_out;
	deflateEnd(&stream);
	return compressed;
}

static void set_body(struct transfer *transfer)
{
	const struct http_call *call = transfer->call;
	size_t length = call->body_bytes;

	if (call->compresses) {
		transfer->compressed = gzip_compress(call->body, call->body_bytes, &length);
		add_header(transfer, "Content-Encoding: gzip");
	}
	/* Else libcurl asks first, and waits a second for servers that do not say. */
	add_header(transfer, "Expect:");
	curl.easy_setopt(transfer->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)length);
	curl.easy_setopt(transfer->easy, CURLOPT_POSTFIELDS,
	                 call->compresses ? transfer->compressed : call->body);
}

static void start(struct http_client *client, struct transfer *transfer, struct http_call *call)
{
	CURL *easy = curl.easy_init();

	if (!easy)
		abort();
	*transfer = (struct transfer){.call = call, .easy = easy};
	http_call_clear(call);
	call->answer = memory_new(1);
	call->error = -ENOTCONN;
	call->status = 0;
	call->words[0] = '\0';
	for (const char *const *header = call->headers; header && *header; header++)
		add_header(transfer, *header);
	if (call->body)
		set_body(transfer);
	curl.easy_setopt(easy, CURLOPT_URL, call->url);
	curl.easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
	curl.easy_setopt(easy, CURLOPT_USERAGENT, "phpapm/" PHPAPM_VERSION);
	curl.easy_setopt(easy, CURLOPT_USERPWD, call->user);
	curl.easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
	/* A proxy would reach its own loopback. */
	curl.easy_setopt(easy, CURLOPT_PROXY, call->is_direct || http_url_is_loopback(call->url) ? "" : NULL);
	curl.easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(call->timeout_ms > 0 ? call->timeout_ms : 1));
	curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_answer);
	curl.easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
	curl.easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl.easy_setopt(easy, CURLOPT_ERRORBUFFER, call->words);
	curl.easy_setopt(easy, CURLOPT_PREREQFUNCTION, call->is_never_repeated ? allow_one_attempt : NULL);
	curl.easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
	set_authorities(easy, client->authorities);
	set_pem(easy, CURLOPT_SSLCERT_BLOB, client->certificate);
	set_pem(easy, CURLOPT_SSLKEY_BLOB, client->key);
	curl.multi_add_handle(client->multi, easy);
}

static void note_outcome(struct transfer *transfer, CURLcode code)
{
	struct http_call *call = transfer->call;
	const char *address = NULL;
	curl_off_t retry_after_s = 0;

	curl.easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &call->status);
	curl.easy_getinfo(transfer->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
	curl.easy_getinfo(transfer->easy, CURLINFO_LOCAL_IP, &address);
	call->retry_after_s = retry_after_s > 0 ? retry_after_s : 0;
	snprintf(call->local_address, sizeof(call->local_address), "%s", address ? address : "");
	if (code == CURLE_OK) {
		call->error = 0;
	} else if (transfer->is_too_long) {
		call->error = -EMSGSIZE;
		snprintf(call->words, sizeof(call->words), "the answer is over %zu bytes",
		         call->answer_bytes_max);
	} else if (transfer->attempts > 1) {
		snprintf(call->words, sizeof(call->words), "the server hung up without an answer");
	} else {
		call->error = code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -ENOTCONN;
		/* Its words can quote a proxy's URL, with a password. */
		if (!call->words[0] || strchr(call->words, '@'))
			snprintf(call->words, sizeof(call->words), "%s", curl.easy_strerror(code));
	}
}

void http_client_call(struct http_client *client, struct http_call *calls, size_t count)
{
	CLEANUP(freep) struct transfer *transfers = memory_resize(NULL, count + 1, sizeof(*transfers));
	int running;
	int left;

	_Static_assert(sizeof(calls->words) >= CURL_ERROR_SIZE, "libcurl writes its words there");
	for (size_t i = 0; i < count; i++)
		start(client, &transfers[i], &calls[i]);
	while (curl.multi_perform(client->multi, &running) == CURLM_OK && running > 0)
		curl.multi_poll(client->multi, NULL, 0, 1000, NULL);
	for (const CURLMsg *message; (message = curl.multi_info_read(client->multi, &left));) {
		struct transfer *transfer = NULL;

		curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
		note_outcome(transfer, message->data.result);
	}
	for (size_t i = 0; i < count; i++) {
		curl.multi_remove_handle(client->multi, transfers[i].easy);
		curl.easy_cleanup(transfers[i].easy);
		curl.slist_free_all(transfers[i].headers);
		free(transfers[i].compressed);
	}
}
