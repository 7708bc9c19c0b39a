# `make deb` builds the Debian package. `make test-deb` builds it from a fresh clone of HEAD, unless DEB names
# one, and tries it under a systemd of its own, which leaves this machine as it was.

.PHONY: deb test-deb

deb:
	@scripts/packages.sh check build deb
	deploy/debian/build.sh $(VERSION) $(BUILD)

test-deb:
	@$(INSTALL_PACKAGES) build demo deb deb-test
	DEB='$(DEB)' tests/deb/run.sh $(PYTHON) -B -m pytest -p no:cacheprovider tests/deb $(PYTEST_FLAGS)
