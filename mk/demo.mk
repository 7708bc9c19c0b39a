# `make demo` runs until Ctrl-C, or for DURATION seconds, with FAULTS switched on.

.PHONY: demo

demo:
	@$(INSTALL_PACKAGES) build demo
	@$(MAKE) --no-print-directory --silent all
	@PHPAPM_BUILD='$(BUILD)' exec $(PYTHON) -B -m bench.demo $(if $(DURATION),--duration '$(DURATION)') \
		--faults '$(FAULTS)'
