#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/dice.h"
#include "tests/unit/sql_grammar.h"

#define STATEMENTS 2000

static void fail_on(uint64_t seed, const char *sql, size_t length, const char *text, const char *wrong)
{
	CLEANUP(freep) char *shown_sql = escaped_bytes(sql, length);
	CLEANUP(freep) char *shown_text = escaped_bytes(text, strlen(text));
	struct sql_recipe recipe = sql_recipe_from(seed);

	fail_msg("SEED=%" PRIu64 " (%s, escapes %d, charset %d): \"%s\" gave \"%s\", %s", seed,
	         recipe.dialect == SQL_MYSQL ? "MySQL" : "PostgreSQL", recipe.escapes, recipe.charset,
	         shown_sql, shown_text, wrong);
}

static bool is_shortened(const char *text)
{
	size_t length = strlen(text);

	return length >= 3 && strcmp(text + length - 3, "...") == 0;
}

static void no_literal_survives_at_any_cut(void **state)
{
	struct seed_range seeds = seed_range(STATEMENTS);

	(void)state;
	for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
		struct sql_recipe recipe = sql_recipe_from(seed);
		CLEANUP(freep) char *sql = sql_make_up(&recipe);
		size_t whole = strlen(sql);
		char text[SQL_TEXT_SIZE];

		for (size_t length = 0; length <= whole; length++) {
			sql_normalize(recipe.dialect, sql, length, length < whole, text);
			if (strpbrk(text, SQL_MARKS))
				fail_on(seed, sql, length, text, "which has a part of a value");
			if (length < whole && !is_shortened(text))
				fail_on(seed, sql, length, text, "which passes for a whole statement");
		}
	}
}

/* Where values hide the connection's settings, the text may end early instead. */
static void check_alike(uint64_t seed, bool plain)
{
	struct sql_recipe recipe = sql_recipe_from(seed);
	char first[SQL_TEXT_SIZE] = "";

	recipe.plain = plain;
	recipe.charset = SQL_CHARSET_PLAIN;
	recipe.escapes = recipe.dialect == SQL_MYSQL ? SQL_ESCAPES_ALL : SQL_ESCAPES_NONE;
	for (int variant = 0; variant < 4; variant++, recipe.values_seed++) {
		CLEANUP(freep) char *sql = sql_make_up(&recipe);
		char text[SQL_TEXT_SIZE];

		sql_normalize(recipe.dialect, sql, strlen(sql), false, text);
		if (is_shortened(text)) {
			if (plain && !strstr(sql, "'alias"))
				fail_on(seed, sql, strlen(sql), text, "though nothing in it is in doubt");
		} else if (!first[0]) {
			memcpy(first, text, sizeof(first));
		} else if (strcmp(text, first) != 0) {
			CLEANUP(freep) char *wrong = memory_printf("but with other values \"%s\"", first);

			fail_on(seed, sql, strlen(sql), text, wrong);
		}
	}
}

static void statements_that_differ_in_literals_are_one(void **state)
{
	struct seed_range seeds = seed_range(STATEMENTS);

	(void)state;
	for (uint64_t seed = seeds.first; seed < seeds.end; seed++) {
		check_alike(seed, true);
		check_alike(seed, false);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_literal_survives_at_any_cut),
		cmocka_unit_test(statements_that_differ_in_literals_are_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
