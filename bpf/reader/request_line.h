/*
 * What a request asks for. PHP's own request_uri is only the script, so the URL comes from the table of
 * FastCGI parameters. Cookies and credentials are in that table too: only names that match are read on.
 */
#pragma once

#include "bpf/reader/message.h"

#define FASTCGI_CHAIN_COUNT 128
/* Clients choose header names, and can lengthen a chain. Past this, the script stands in for the URL. */
#define FASTCGI_CHAIN_LENGTH_MAX 128

struct fastcgi_parameter {
	__u32 hash;
	__u32 name_length;
	__u64 name;
	__u32 value_length;
	__u32 padding;
	__u64 value;
	__u64 next;
};

union parameter_name {
	char chars[16];
	__u64 words[2];
};

/* Whether the parameter was there, and so was added. The name comes as two words, padded with zeros. */
READER_STEP int add_parameter_in_chain(__u32 slot, __u64 at, __u64 first_word, __u64 second_word, __u64 max)
{
	for (int i = 0; at && i < FASTCGI_CHAIN_LENGTH_MAX; i++) {
		struct fastcgi_parameter parameter;
		union parameter_name name = {};

		read_user(&parameter, sizeof(parameter), at);
		at = parameter.next;
		if (parameter.name_length > sizeof(name))
			continue;
		read_user(&name, at_most(parameter.name_length, sizeof(name)), parameter.name);
		if (name.words[0] == first_word && name.words[1] == second_word) {
			add_bytes(slot, parameter.value, parameter.value_length, max);
			return true;
		}
	}
	return false;
}

READER_INLINE bool add_parameter(__u32 slot, __u64 chains, union parameter_name name, __u32 length, __u64 max)
{
	__u64 hash = name.chars[3] * 4 + name.chars[length - 2] * 16 + name.chars[length - 1] * 4 + length;
	__u64 first = read_u64(chains + hash % FASTCGI_CHAIN_COUNT * sizeof(__u64));

	return add_parameter_in_chain(slot, first, name.words[0], name.words[1], max);
}

#define ADD_PARAMETER(slot, chains, name, max) \
	add_parameter(slot, chains, (union parameter_name){.chars = {name}}, sizeof(name) - 1, max)

/* Builds the start record, and returns the address of the FastCGI request; 0 if there is none. */
READER_STEP __u64 read_request_line(__u32 slot, __u32 adopted)
{
	struct scratch *scratch = scratch_at(slot);
	const struct php_layout *layout = scratch ? layout_at(scratch->php.layout) : NULL;

	if (!layout)
		return 0;

	__u64 globals = scratch->php.sapi_globals;
	__u64 request = read_u64(globals + layout->sg_server_context);
	/* Preloading starts a request too. */
	if (!request)
		return 0;

	struct start_record *record = MESSAGE_START(scratch, start, RECORD_START);
	record->adopted = adopted;
	if (adopted)
		record->request_time = read_u64(globals + layout->sg_request_time);

	/* FPM writes the pool's name over argv[0]. A short-lived worker is gone before /proc could tell. */
	add_c_string(slot, read_u64(scratch->php.sapi_module + layout->sapi_program), LABEL_BYTES_MAX);
	add_c_string(slot, read_u64(globals + layout->sg_method), LABEL_BYTES_MAX);

	__u64 chains = request + layout->fastcgi_chains;
	if (!ADD_PARAMETER(slot, chains, "HTTP_HOST", NAME_BYTES_MAX))
		add_empty(scratch);
	if (!ADD_PARAMETER(slot, chains, "HTTP_TRACEPARENT", LABEL_BYTES_MAX))
		add_empty(scratch);
	if (!ADD_PARAMETER(slot, chains, "REQUEST_URI", URI_BYTES_MAX))
		add_c_string(slot, read_u64(globals + layout->sg_script), URI_BYTES_MAX);
	return request;
}
