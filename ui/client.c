#include "ui/client.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "common/memory.h"

#define CONNECT_TIMEOUT_S 5L
/* The server gives up on a read after 10 s, and its own words for that are better than ours. */
#define ANSWER_TIMEOUT_S 20L
/* Twice what the server sends at most. Something else may be listening there. */
#define ANSWER_BYTES_MAX ((size_t)64 << 20)
#define WAITER_PERIOD_MS 100
#define ERROR_BYTES_MAX 600

struct client {
	CURLM *multi; /* keeps the connection between calls */
	CURL *curl;
	struct curl_slist *headers;
	char *url; /* without a slash at its end */
	char *shown_url;
	bool has_token;

	int waiter_fd;
	bool (*keep_waiting)(void *context);
	void *waiter_context;

	char *answer;
	size_t answer_bytes;
	char curl_error[CURL_ERROR_SIZE];
	char error[ERROR_BYTES_MAX];
};

__attribute__((format(printf, 3, 4))) static int fail(struct client *client, int error, const char *format,
                                                      ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(client->error, sizeof(client->error), format, arguments);
	va_end(arguments);
	return error;
}

static void url_freep(CURLU **url)
{
	curl_url_cleanup(*url);
}

static char *url_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;
	char *copy = memory_copy_string(curl_url_get(url, part, &text, 0) == CURLUE_OK ? text : "");

	curl_free(text);
	for (size_t length = strlen(copy); length && copy[length - 1] == '/'; length--)
		copy[length - 1] = '\0';
	return copy;
}

static bool is_loopback(const char *host)
{
	struct in_addr address;

	if (inet_pton(AF_INET, host, &address) == 1)
		return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

static int set_url(struct client *client, const char *text)
{
	const char *scheme = strstr(text, "://") ? "" : text[0] == ':' ? "http://127.0.0.1" : "http://";
	CLEANUP(freep) char *whole = memory_printf("%s%s", scheme, text);
	CLEANUP(url_freep) CURLU *url = curl_url();

	if (strncasecmp(whole, "http://", strlen("http://")) != 0 &&
	    strncasecmp(whole, "https://", strlen("https://")) != 0)
		return -EINVAL;
	if (!url || curl_url_set(url, CURLUPART_URL, whole, 0) != CURLUE_OK)
		return -EINVAL;
	curl_url_set(url, CURLUPART_QUERY, NULL, 0);
	curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);
	client->url = url_part(url, CURLUPART_URL);
	curl_url_set(url, CURLUPART_USER, NULL, 0);
	curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
	client->shown_url = url_part(url, CURLUPART_URL);

	/* A proxy from the environment would reach its own loopback, and would be handed the token. */
	CLEANUP(freep) char *host = url_part(url, CURLUPART_HOST);
	if (is_loopback(host))
		curl_easy_setopt(client->curl, CURLOPT_PROXY, "");
	return 0;
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *context)
{
	struct client *client = context;
	size_t length = size * count;

	if (!length || client->answer_bytes + length > ANSWER_BYTES_MAX)
		return 0;
	client->answer = memory_resize(client->answer, client->answer_bytes + length, 1);
	memcpy(client->answer + client->answer_bytes, bytes, length);
	client->answer_bytes += length;
	return length;
}

int client_new(const char *url, const char *token, struct client **ret)
{
	CLEANUP(client_freep) struct client *client = memory_new(sizeof(*client));
	CURL *curl = client->curl = curl_easy_init();

	client->multi = curl_multi_init();
	client->headers = curl_slist_append(NULL, "Content-Type: application/json");
	if (!curl || !client->multi || !client->headers)
		abort(); /* out of memory: see common/memory.h */
	client->waiter_fd = -1;
	if (set_url(client, url) < 0)
		return -EINVAL;
	if (token) {
		client->has_token = true;
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
		curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
	}
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "phpapm/" PHPAPM_VERSION);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, ANSWER_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->curl_error);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_bytes);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
	*ret = TAKE(client);
	return 0;
}

void client_free(struct client *client)
{
	if (!client)
		return;
	curl_easy_cleanup(client->curl);
	curl_multi_cleanup(client->multi);
	curl_slist_free_all(client->headers);
	free(client->url);
	free(client->shown_url);
	free(client);
}

const char *client_url(const struct client *client)
{
	return client->shown_url;
}

const char *client_error(const struct client *client)
{
	return client->error;
}

void client_set_waiter(struct client *client, int fd, bool (*keep_waiting)(void *context), void *context)
{
	client->waiter_fd = fd;
	client->keep_waiting = keep_waiting;
	client->waiter_context = context;
}

static CURLcode transfer(struct client *client)
{
	struct curl_waitfd waiter = {.fd = client->waiter_fd, .events = CURL_WAIT_POLLIN};
	CURLcode result = CURLE_FAILED_INIT;
	int count;

	client->curl_error[0] = '\0';
	curl_multi_add_handle(client->multi, client->curl);
	while (curl_multi_perform(client->multi, &count) == CURLM_OK) {
		const CURLMsg *done = curl_multi_info_read(client->multi, &count);

		if (done) {
			result = done->data.result;
			break;
		}
		curl_multi_poll(client->multi, &waiter, waiter.fd >= 0, WAITER_PERIOD_MS, NULL);
		if (client->keep_waiting && !client->keep_waiting(client->waiter_context)) {
			result = CURLE_ABORTED_BY_CALLBACK;
			break;
		}
	}
	curl_multi_remove_handle(client->multi, client->curl);
	return result;
}

static int explain_transfer(struct client *client, CURLcode result)
{
	const char *url = client->shown_url;

	switch (result) {
	case CURLE_ABORTED_BY_CALLBACK:
		return fail(client, -ECANCELED, "interrupted");
	case CURLE_COULDNT_CONNECT:
		return fail(client, -ENOTCONN, "nothing answers at %s: start 'phpapm run', or give --url",
		            url);
	case CURLE_OPERATION_TIMEDOUT:
		return fail(client, -ENOTCONN, "%s did not answer in time: it is stopped, or out of reach",
		            url);
	case CURLE_WRITE_ERROR:
		return fail(client, -EPROTO, "%s sends more than phpapm would: check --url", url);
	default:
		return fail(client, -ENOTCONN, "no answer from %s (%s): check --url", url,
		            client->curl_error[0] ? client->curl_error : curl_easy_strerror(result));
	}
}

static int explain_status(struct client *client, long status, const json_t *answer)
{
	const char *words = json_string_value(json_object_get(answer, "error"));
	const char *url = client->shown_url;

	if (!words)
		return fail(client, -EPROTO, "%s answers %ld, and not as phpapm does: check --url", url,
		            status);
	if (status == 401)
		return fail(client, -EACCES, "%s %s: give its token with --token-file or PHPAPM_TOKEN", url,
		            client->has_token ? "refuses this token" : "needs a token");
	return fail(client, status == 404 ? -ENOENT : -EREMOTEIO, "%s answers %ld: %s", url, status, words);
}

static char *make_url(struct client *client, const char *route, json_t *parameters)
{
	char *url = memory_printf("%s/api/v1/%s", client->url, route);
	const char *name;
	json_t *value;

	json_object_foreach(parameters, name, value) {
		CLEANUP(freep) char *before = url;
		char *escaped = curl_easy_escape(client->curl, json_string_value(value), 0);

		url = memory_printf("%s%c%s=%s", before, strchr(before, '?') ? '&' : '?', name, escaped);
		curl_free(escaped);
	}
	return url;
}

static int call(struct client *client, const char *route, json_t *parameters, json_t **ret)
{
	CLEANUP(freep) char *url = make_url(client, route, parameters);
	long status = 0;

	curl_easy_setopt(client->curl, CURLOPT_URL, url);
	client->answer_bytes = 0;

	CURLcode result = transfer(client);
	CLEANUP(freep) char *text = TAKE(client->answer);
	if (result != CURLE_OK)
		return explain_transfer(client, result);

	json_auto_t *answer = json_loadb(text, client->answer_bytes, 0, NULL);
	curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
	if (status / 100 != 2 || !json_is_object(answer))
		return explain_status(client, status, answer);
	*ret = TAKE(answer);
	return 0;
}

int client_get(struct client *client, const char *route, json_t *parameters, json_t **ret)
{
	curl_easy_setopt(client->curl, CURLOPT_HTTPGET, 1L);
	return call(client, route, parameters, ret);
}

int client_post(struct client *client, const char *route, const json_t *body, json_t **ret)
{
	CLEANUP(freep) char *text = json_dumps(body, JSON_COMPACT);

	if (!text)
		return fail(client, -EINVAL, "the request is not valid UTF-8");
	curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, text);
	return call(client, route, NULL, ret);
}
