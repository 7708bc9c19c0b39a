/* A statement, in both dialects, whole and cut. */
#include "collector/naming/sql_lexer.h"
#include "tests/fuzz/target.h"
#include "tests/unit/sql_grammar.h"

#define MADE_UP_SEEDS 40

const int target_mutations = 3000;

void target_add_seeds(void)
{
	SEED_TEXTS("DEALLOCATE pdo_stmt_0000001f", "INSERT t VALUES ROW(1, :a), ROW(DEFAULT, ?)",
	           "a IS NOT TRUE AND b = ARRAY[[1], [-2]]::int", "SELECT t.2fa, 'O'Brien' FROM 2024_log");
	for (uint64_t seed = 1; seed <= MADE_UP_SEEDS; seed++) {
		struct sql_recipe recipe = sql_recipe_from(seed);
		CLEANUP(freep) char *sql = sql_make_up(&recipe);

		seed_add(sql, strlen(sql));
	}
}

/* Tokens follow each other, and only white space lies between them. */
static void check_tokens(struct sql_lexer lexer)
{
	struct sql_token token = {0};

	do {
		size_t end = token.end;

		token = sql_lexer_next(&lexer);
		REQUIRE(token.start >= end && token.end <= lexer.length);
		REQUIRE(token.kind == SQL_END ? token.start == lexer.length : token.end > token.start);
		for (; end < token.start; end++)
			REQUIRE(lexer.sql[end] <= ' ' || lexer.sql[end] == 0x7f);
	} while (token.kind != SQL_END);
}

static void check_text(struct sql_lexer lexer, bool cut)
{
	char text[SQL_TEXT_SIZE];
	size_t length = sql_normalize(lexer.dialect, (const char *)lexer.sql, lexer.length, cut, text);
	const char *quotes = lexer.dialect == SQL_MYSQL ? "'\"" : "'";
	const char *name = strchr(text, lexer.dialect == SQL_MYSQL ? '`' : '"');

	REQUIRE(length == strlen(text) && length <= lexer.length + strlen(" ..."));
	REQUIRE(!cut || (length >= 3 && strcmp(text + length - 3, "...") == 0));
	/* Only a quoted name can hold a string's quote, or a line break. */
	REQUIRE(name || (!strpbrk(text, quotes) && !strpbrk(text, "\n\r\x1b")));
}

void target_run(const uint8_t *data, size_t size)
{
	struct sql_lexer lexer = {.sql = data, .length = size};

	for (lexer.dialect = SQL_MYSQL; lexer.dialect <= SQL_POSTGRESQL; lexer.dialect++) {
		check_text(lexer, false);
		check_text(lexer, true);
		for (lexer.escapes = 0; lexer.escapes < SQL_ESCAPES_COUNT; lexer.escapes++) {
			for (lexer.charset = 0; lexer.charset < SQL_CHARSET_COUNT; lexer.charset++)
				check_tokens(lexer);
		}
	}
}
