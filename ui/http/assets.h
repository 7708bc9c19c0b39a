/* The files of ui/web/, which mk/web.mk builds into the program. */
#pragma once

#include "ui/http/exchange.h"

/* `path` starts with a slash. Returns false, with no reply, if there is no such file. */
bool assets_serve(const char *path, const struct http_request *request, struct http_reply *reply);
