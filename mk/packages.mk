# System packages. The lists are in scripts/packages.

# Debian's own interpreter: another one on the PATH would not see Debian's pytest, flake8 and mypy.
PYTHON ?= /usr/bin/python3
INSTALL_PACKAGES := scripts/packages.sh install

.PHONY: build-packages
build-packages:
	@CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' scripts/packages.sh check build

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --no-audit --no-fund
	@touch $@
