/* What the flags of ClickHouse and OTLP accept. Each is the `set` of a struct flag. */
#pragma once

#include "cli/options.h"

const char *set_clickhouse(struct options *options, char *value);
const char *set_clickhouse_credentials_file(struct options *options, char *value);
const char *set_clickhouse_ca_file(struct options *options, char *value);
const char *set_clickhouse_interval(struct options *options, char *value);
const char *set_clickhouse_retention(struct options *options, char *value);
const char *set_node(struct options *options, char *value);
const char *set_advertise(struct options *options, char *value);
const char *set_node_token_file(struct options *options, char *value);
const char *set_otlp_endpoint(struct options *options, char *value);
