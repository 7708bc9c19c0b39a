# `make demo` runs until Ctrl-C, or for DURATION seconds, with FAULTS switched on.
# `make bench` measures the collector's cost.

.PHONY: demo bench bench-traces

demo:
	@$(INSTALL_PACKAGES) build demo
	@$(MAKE) --no-print-directory --silent all
	@PHPAPM_BUILD='$(BUILD)' exec $(PYTHON) -B -m bench.demo $(if $(DURATION),--duration '$(DURATION)') \
		--faults '$(FAULTS)'

bench:
	@$(INSTALL_PACKAGES) build demo wordpress
	@$(MAKE) --no-print-directory --silent all
	@PHPAPM_BUILD='$(BUILD)' exec $(PYTHON) -B -m bench.cost $(if $(DURATION),--duration '$(DURATION)')

bench-traces:
	@$(INSTALL_PACKAGES) build demo bench
	@$(MAKE) --no-print-directory --silent all
	@PHPAPM_BUILD='$(BUILD)' exec $(PYTHON) -B -m bench.traces $(if $(DURATION),--duration '$(DURATION)')
