#include "ui/kubernetes/pod_watch.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "common/log.h"
#include "common/memory.h"
#include "ui/kubernetes/pod_digest.h"

/* A list comes in pages, so that memory does not grow with the node. */
#define PAGE_PODS 50
/* Of one page or one event. A longer one fails, and the last known values hold. */
#define MESSAGE_BYTES_MAX (16 << 20)
#define TOKEN_BYTES_MAX 16384
#define WATCH_S 300
#define TIMEOUT_S 30
#define KEEPALIVE_S 15
/* Doubles from a second, so that a fleet does not trample a server that is coming back. */
#define PAUSE_S_MAX 16
#define HTTP_OK 200

struct watch {
	const struct pod_watch_config *config;
	CURL *curl;
	json_t *pods;
	json_t *written;
	char *version; /* of the last that was heard; NULL if the pods must be listed afresh */
	char *received;
	size_t received_bytes;
	bool streaming;
	int write_error;
	char trouble[CURL_ERROR_SIZE];
};

static void publish(struct watch *watch)
{
	const char *path = watch->config->path;

	if (json_equal(watch->pods, watch->written))
		return;

	CLEANUP(freep) char *draft = memory_printf("%s.new", path);
	json_auto_t *file = json_pack("{s:s, s:O}", "node", watch->config->node, "pods", watch->pods);
	if (json_dump_file(file, draft, JSON_COMPACT) < 0 || rename(draft, path) < 0)
		watch->write_error =
			log_failure(-EIO, "cannot write %s (%s): give --output a place that is writable",
		                    path, strerror(errno));
	json_decref(watch->written);
	watch->written = json_copy(watch->pods);
}

static void note_version(struct watch *watch, const json_t *object)
{
	const json_t *metadata = json_object_get(object, "metadata");
	const char *version = json_string_value(json_object_get(metadata, "resourceVersion"));

	free(watch->version);
	watch->version = version ? memory_copy_string(version) : NULL;
}

/* False if the server has forgotten our version, or has sent no event. */
static bool take_event(struct watch *watch, size_t length)
{
	json_auto_t *event = json_loadb(watch->received, length, 0, NULL);
	const char *type = json_string_value(json_object_get(event, "type"));
	const json_t *pod = json_object_get(event, "object");
	const char *uid = pod_digest_uid(pod);

	note_version(watch, pod);
	if (!type || !watch->version)
		return false;
	if (uid && strcmp(type, "DELETED") == 0)
		json_object_del(watch->pods, uid);
	else if (uid && strcmp(type, "BOOKMARK") != 0)
		json_object_set_new(watch->pods, uid, pod_digest(pod));
	publish(watch);
	return !watch->write_error;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
	struct watch *watch = context;
	size_t length = size * count;

	if (watch->received_bytes + length > MESSAGE_BYTES_MAX)
		return 0;
	watch->received = memory_resize(watch->received, watch->received_bytes + length + 1, 1);
	memcpy(watch->received + watch->received_bytes, bytes, length);
	watch->received_bytes += length;
	while (watch->streaming) {
		const char *end = memchr(watch->received, '\n', watch->received_bytes);

		if (!end)
			break;
		if (!take_event(watch, end - watch->received))
			return 0;
		watch->received_bytes -= end + 1 - watch->received;
		memmove(watch->received, end + 1, watch->received_bytes);
	}
	return length;
}

/* Each time, since the kubelet replaces it every hour. */
static bool set_token(struct watch *watch)
{
	CLEANUP(freep) char *path = memory_printf("%s/token", watch->config->account_folder);
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char token[TOKEN_BYTES_MAX];

	if (!file || !fgets(token, sizeof(token), file)) {
		snprintf(watch->trouble, sizeof(watch->trouble), "there is no token in %s", path);
		return false;
	}
	token[strcspn(token, "\r\n")] = '\0';
	curl_easy_setopt(watch->curl, CURLOPT_XOAUTH2_BEARER, token);
	return true;
}

/* `fixed` and then `name`=`value` follow the selector in the query. */
static bool ask(struct watch *watch, const char *fixed, const char *name, const char *value)
{
	char *escaped = curl_easy_escape(watch->curl, value, 0);
	CLEANUP(freep)
	char *url = memory_printf("%s/api/v1/pods?fieldSelector=spec.nodeName%%3D%s&%s&%s=%s",
	                          watch->config->server, watch->config->node, fixed, name, escaped);
	long status = 0;

	curl_free(escaped);
	watch->received_bytes = 0;
	curl_easy_setopt(watch->curl, CURLOPT_URL, url);
	curl_easy_setopt(watch->curl, CURLOPT_TIMEOUT, (long)TIMEOUT_S + (watch->streaming ? WATCH_S : 0));
	if (!set_token(watch) || curl_easy_perform(watch->curl) != CURLE_OK)
		return false;
	curl_easy_getinfo(watch->curl, CURLINFO_RESPONSE_CODE, &status);
	snprintf(watch->trouble, sizeof(watch->trouble), "its answer, of status %ld, has no pods", status);
	return status == HTTP_OK;
}

static bool list_pods(struct watch *watch)
{
	CLEANUP(freep) char *limit = memory_printf("limit=%d", PAGE_PODS);
	json_auto_t *pods = json_object();
	json_auto_t *page = NULL;
	const char *next = "";

	watch->streaming = false;
	do {
		const json_t *pod;
		size_t i;

		if (!ask(watch, limit, "continue", next))
			return false;
		json_decref(page);
		page = json_loadb(watch->received, watch->received_bytes, 0, NULL);
		if (!json_is_array(json_object_get(page, "items")))
			return false;
		json_array_foreach(json_object_get(page, "items"), i, pod)
			json_object_set_new(pods, pod_digest_uid(pod), pod_digest(pod));
		next = json_string_value(json_object_get(json_object_get(page, "metadata"), "continue"));
	} while (next && next[0]);

	note_version(watch, page);
	json_decref(watch->pods);
	watch->pods = json_incref(pods);
	publish(watch);
	return watch->version;
}

static bool follow_pods(struct watch *watch)
{
	CLEANUP(freep)
	char *fixed = memory_printf("watch=1&allowWatchBookmarks=1&timeoutSeconds=%d", WATCH_S);

	watch->streaming = true;
	/* Being told to list afresh is routine. */
	return ask(watch, fixed, "resourceVersion", watch->version) || !watch->version;
}

static void set_up(struct watch *watch)
{
	CLEANUP(freep) char *authority = memory_printf("%s/ca.crt", watch->config->account_folder);
	CURL *curl = watch->curl;

	curl_easy_setopt(curl, CURLOPT_CAINFO, authority);
	curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "phpapm/" PHPAPM_VERSION);
	curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_S);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_S);
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, watch->trouble);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, watch);
}

int pod_watch_run(const struct pod_watch_config *config)
{
	struct watch watch = {.config = config, .curl = curl_easy_init()};
	unsigned pause_s = 1;
	bool is_away = false;

	if (!watch.curl)
		return log_failure(-ENOMEM, "cannot start libcurl: raise the limit on memory");
	set_up(&watch);
	while (!watch.write_error) {
		bool listed = watch.version || list_pods(&watch);

		if (listed && is_away)
			log_info("the API server answers again");
		is_away &= !listed;
		if (listed && !watch.write_error && follow_pods(&watch)) {
			pause_s = 1;
		} else if (!watch.write_error) {
			if (!is_away)
				log_warning(
					"no news of pods from %s (%s): the last known values hold; if this "
					"lasts, check the ClusterRole and the NetworkPolicy",
					config->server, watch.trouble);
			pause_s = is_away ? MIN(2 * pause_s, PAUSE_S_MAX) : 1;
			is_away = true;
			free(TAKE(watch.version));
		}
		sleep(pause_s);
	}
	curl_easy_cleanup(watch.curl);
	json_decref(watch.pods);
	json_decref(watch.written);
	free(watch.version);
	free(watch.received);
	return watch.write_error;
}
