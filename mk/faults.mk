# `make test-faults` kills, starves and misleads the collector. `make soak` runs it for DURATION under churn.

.PHONY: test-faults soak

test-faults:
	@$(INSTALL_PACKAGES) build demo node faults
	@$(MAKE) --no-print-directory all node_modules/.package-lock.json
	PHPAPM_BUILD='$(BUILD)' $(PYTHON) -m pytest tests/faults -n $(PYTEST_JOBS) $(PYTEST_FLAGS)

soak:
	@$(INSTALL_PACKAGES) build demo
	@$(MAKE) --no-print-directory --silent all
	@PHPAPM_BUILD='$(BUILD)' exec $(PYTHON) -B -m bench.soak $(if $(DURATION),--duration '$(DURATION)')
