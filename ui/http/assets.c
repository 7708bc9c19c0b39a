#include "ui/http/assets.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "common/memory.h"
/* Defines WEB_ASSETS(X), as X(symbol, path in URLs, file) for each file. */
#include "web_assets.h"

#define X(symbol, path, file) \
	extern const char symbol##_start[], symbol##_end[]; \
	__asm__(".pushsection .rodata\n" #symbol "_start: .incbin \"" file "\"\n" #symbol \
	        "_end: .popsection");
WEB_ASSETS(X)
#undef X

static const struct asset {
	const char *path;
	const char *start;
	const char *end;
} assets[] = {
#define X(symbol, path, file) {path, symbol##_start, symbol##_end},
	WEB_ASSETS(X)
#undef X
};

static const struct http_field content_types[] = {
	{".html", "text/html; charset=utf-8"},
	{".css", "text/css; charset=utf-8"},
	{".js", "text/javascript; charset=utf-8"},
	{".svg", "image/svg+xml"},
};

static const char *content_type_of(const char *path)
{
	const char *extension = strrchr(path, '.');

	for (size_t i = 0; extension && i < ARRAY_LENGTH(content_types); i++) {
		if (strcmp(extension, content_types[i].name) == 0)
			return content_types[i].value;
	}
	return "application/octet-stream";
}

static void serve(const struct asset *asset, const struct http_request *request, struct http_reply *reply)
{
	size_t size = (uintptr_t)asset->end - (uintptr_t)asset->start;
	CLEANUP(freep) char *tag = memory_printf("\"%016" PRIx64 "\"", XXH3_64bits(asset->start, size));
	const char *cached = http_fields_get(&request->headers, "If-None-Match");

	/* The library sends no body with a 304. */
	reply->status = cached && strcmp(cached, tag) == 0 ? HTTP_NOT_MODIFIED : HTTP_OK;
	reply->content_type = content_type_of(asset->path);
	reply->body = asset->start;
	reply->body_bytes = size;
	/* Browsers ask each time, so that an upgrade never mixes old scripts with new ones. */
	http_reply_header(reply, "Cache-Control", "no-cache");
	http_reply_header(reply, "ETag", tag);
}

bool assets_serve(const char *path, const struct http_request *request, struct http_reply *reply)
{
	for (size_t i = 0; i < ARRAY_LENGTH(assets); i++) {
		if (strcmp(path, assets[i].path) == 0) {
			serve(&assets[i], request, reply);
			return true;
		}
	}
	return false;
}
