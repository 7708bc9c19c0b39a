# `make test-native` profiles Redis, memcached and programs of its own.

.PHONY: test-native
test-native:
	@$(INSTALL_PACKAGES) build demo native
	@$(MAKE) --no-print-directory all $(PHPAPM_CACHE)/memcached/memcached
	PHPAPM_BUILD='$(BUILD)' PHPAPM_CACHE='$(PHPAPM_CACHE)' $(PYTHON) -m pytest tests/native $(PYTEST_FLAGS)

%/memcached/memcached:
	tests/native/build-memcached.sh $@
