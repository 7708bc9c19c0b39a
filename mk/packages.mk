.PHONY: build-packages
build-packages:
