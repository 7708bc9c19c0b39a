# `make test-fleet` tests ClickHouse and OTLP: the stores, and collectors with a central server.

.PHONY: test-fleet

test-fleet:
	@$(INSTALL_PACKAGES) build demo node fleet
	@$(MAKE) --no-print-directory -j$(shell nproc) all node_modules/.package-lock.json
	PHPAPM_BUILD='$(BUILD)' $(PYTHON) -m pytest tests/fleet -n $(PYTEST_JOBS) --dist loadfile $(PYTEST_FLAGS)
