# `make bench` measures the collector's cost, and `make bench-traces` that of deep traces.
# docs/benchmarks.md explains PARTS, DURATION and PHPSPY.

.PHONY: bench bench-traces

BENCH = PHPAPM_BUILD='$(BUILD)' PHPAPM_CACHE='$(PHPAPM_CACHE)' exec $(PYTHON) -B -m
BENCH_FLAGS = $(if $(DURATION),--duration '$(DURATION)')
BENCH_NEEDS_LINKED = $(if $(PARTS),$(findstring linked,$(PARTS)),all parts)

bench:
	@$(INSTALL_PACKAGES) build demo wordpress bench
	@$(MAKE) --no-print-directory --silent all $(BUILD)/bench_hit \
		$(if $(BENCH_NEEDS_LINKED),$(PHPAPM_CACHE)/php-linked/ready)
	@$(BENCH) bench.cost $(BENCH_FLAGS) $(if $(PARTS),--parts '$(PARTS)') $(if $(PHPSPY),--phpspy '$(PHPSPY)')

bench-traces:
	@$(INSTALL_PACKAGES) build demo bench
	@$(MAKE) --no-print-directory --silent all
	@$(BENCH) bench.traces $(BENCH_FLAGS)

$(BUILD)/bench_hit: $(patsubst %,$(BUILD)/obj/bench/hit/%.o,main operations traps) \
		$(patsubst %,$(BUILD)/obj/collector/kernel/%.o,perf uprobe_link)
	$(LINK)

$(BUILD)/gen/handlers.bpf.o: bench/hit/handlers.bpf.c bench/hit/frames.h | build-packages
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c -o $@ $<

$(BUILD)/gen/handlers.skel.h: $(BUILD)/gen/handlers.bpf.o
	$(BPFTOOL) gen skeleton $< name handlers > $@

$(BUILD)/obj/bench/hit/main.o tidy/bench/hit/main.c: $(BUILD)/gen/handlers.skel.h
tidy/bench/hit/handlers.bpf.c: TIDY_FLAGS = $(BPF_FLAGS)
