/* Any text of a watched process, as a URL that it calls, a database's address, a header or a name. */
#include "collector/naming/peers.h"
#include "common/utf8.h"
#include "tests/fuzz/target.h"

#define PEER_BYTES_MAX (255 + sizeof(":65535"))
#define TRACE_ID_DIGITS 32

const int target_mutations = 10000;

void target_add_seeds(void)
{
	SEED_TEXTS("https://ann:p%40ss@api.example/v1?key=1#top", "tcp://[::1]:3306", "db.example:5432",
	           "unix:///run/mysqld/mysqld.sock", "/var/run/postgresql", "http://a?b@c",
	           "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
	           "é本😀\x1b[31m\xc2\x9b\xed\xa0\x80\xf4\x90\x80\x80\xc0\xaf");
}

static void check_peer(struct text *peer)
{
	REQUIRE(is_sound_text(peer, PEER_BYTES_MAX));
	REQUIRE(!peer || !strpbrk(peer->chars, "@/?#=% "));
	peer_has_port(peer, 443);
	text_unref(peer);
}

static void check_repair(const char *bytes, size_t size)
{
	CLEANUP(text_unrefp) struct text *text = text_new(bytes, size);
	CLEANUP(text_unrefp) struct text *again = text_new(text->chars, text->length);

	REQUIRE(is_sound_text(text, UTF8_REPAIRED_SIZE(size)));
	REQUIRE(again->id == text->id);
}

void target_run(const uint8_t *data, size_t size)
{
	const char *bytes = (const char *)data;
	CLEANUP(text_unrefp) struct text *whole = peer_of_url(bytes, size, false);
	CLEANUP(text_unrefp) struct text *cut = peer_of_url(bytes, size / 2, true);
	CLEANUP(text_unrefp) struct text *mysql = peer_of_mysql(bytes, size);
	CLEANUP(text_unrefp) struct text *postgresql = peer_of_postgresql(bytes, size, "5432", 4);
	CLEANUP(text_unrefp) struct text *trace_id = trace_parent_of_header(bytes, size).trace_id;

	check_peer(text_ref(whole));
	check_peer(host_of_header(bytes, size));
	/* A part of a URL names the right peer or none: never a user or a password. */
	REQUIRE(!cut || text_id(cut) == text_id(whole));
	REQUIRE(is_sound_text(mysql, UTF8_REPAIRED_SIZE(size) + PEER_BYTES_MAX));
	REQUIRE(is_sound_text(postgresql, UTF8_REPAIRED_SIZE(size) + PEER_BYTES_MAX));
	REQUIRE(!trace_id || (trace_id->length == TRACE_ID_DIGITS &&
	                      strspn(trace_id->chars, "0123456789abcdef") == TRACE_ID_DIGITS));
	check_repair(bytes, size);
}
