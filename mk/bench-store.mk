# `make bench-store` measures the speed and the size of storage. docs/storage.md explains PARTS.

.PHONY: bench-store

STORE_RECORDING = $(PHPAPM_CACHE)/wordpress-recording.db

bench-store:
	@$(INSTALL_PACKAGES) build demo wordpress fleet
	@$(MAKE) --no-print-directory --silent all $(BUILD)/bench_store
	@$(BENCH) bench.store --recording '$(STORE_RECORDING)' $(if $(PARTS),--parts $(PARTS))

$(BUILD)/bench_store: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard bench/store/*.c) tests/unit/replay_fixture.c) \
		$(BUILD)/libphpapm.a
	$(LINK)
