# Unit tests: each tests/unit/test_*.c is a cmocka program, built with ASan and UBSan.
# The other C files there are helpers that any of them may use.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
UNIT_HELPERS := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_TESTS := $(UNIT_SOURCES:tests/unit/%.c=$(BUILD)/unit/%)

.SECONDARY: $(UNIT_SOURCES:%.c=$(BUILD)/sanitized/%.o)

$(BUILD)/sanitized/%.o: %.c | build-packages
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) $(SANITIZE) -MD -MP -c -o $@ $<

$(BUILD)/libsanitized.a: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(SOURCES) $(UNIT_HELPERS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/libsanitized.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(LDLIBS) -lcmocka

.PHONY: test-unit
test-unit: $(UNIT_TESTS)
	@failed=0; for test in $^; do $$test || failed=1; done; exit $$failed
