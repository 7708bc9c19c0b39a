# `make test` installs what it lacks, then goes on in a second make, which sees what was installed.
# PYTEST_FLAGS picks tests: make test-e2e PYTEST_FLAGS='-k wordpress'

.PHONY: test test-e2e test-guest

test:
	@$(INSTALL_PACKAGES) build demo wordpress node test
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory test-e2e

test-e2e: all node_modules/.package-lock.json
	PHPAPM_BUILD='$(BUILD)' $(PYTHON) -m pytest tests/e2e $(PYTEST_FLAGS)

# The Debian releases whose kernels to boot.
GUEST_KERNELS ?= bullseye

test-guest:
	@$(INSTALL_PACKAGES) build demo guest
	@$(MAKE) --no-print-directory all
	PHPAPM_BUILD='$(BUILD)' GUEST_KERNELS='$(GUEST_KERNELS)' $(PYTHON) -m pytest tests/guest $(PYTEST_FLAGS)
