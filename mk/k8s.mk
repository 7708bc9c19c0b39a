# `make image` builds the container image. `make test-k8s` runs it in a one-node cluster of its own.

IMAGE ?= phpapm:$(VERSION)
# Debian 12, or an image made from it. The Dockerfile has the default.
BASE_IMAGE ?=
IMAGE_BUILDER ?= $(shell for tool in docker podman buildah; do command -v $$tool && break; done)
IMAGE_FLAGS ?=

KUBERNETES_VERSION := 1.34.3

.PHONY: image install-pods test-k8s k8s-beds

# It is of use only in a cluster, so only the image installs it.
all: $(BUILD)/apm_pods

$(BUILD)/apm_pods: $(BUILD)/obj/cli/pods/main.o $(BUILD)/libphpapm.a
	$(LINK)

install-pods: $(BUILD)/apm_pods
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' $<

image:
	@test -n '$(IMAGE_BUILDER)' || { echo 'An image needs docker, podman or buildah.' >&2; exit 1; }
	$(IMAGE_BUILDER) build $(IMAGE_FLAGS) $(BASE_IMAGE:%=--build-arg BASE=%) --tag '$(IMAGE)' .

test-k8s:
	@$(INSTALL_PACKAGES) demo k8s
	@$(MAKE) --no-print-directory -j4 --output-sync=target k8s-beds
	tests/k8s/bed/box.sh --network tests/k8s/bed/images.sh '$(PHPAPM_CACHE)'
	tests/k8s/bed/box.sh tests/k8s/bed/cluster.sh '$(PHPAPM_CACHE)' \
		$(PYTHON) -B -m pytest -p no:cacheprovider tests/k8s $(PYTEST_FLAGS)

k8s-beds: $(foreach bed,base-image kubernetes debian-pod debian-8.4,$(PHPAPM_CACHE)/$(bed)/ready)

DEBIAN_pod := bookworm amd64 php8.2-fpm php8.2-mysql nginx

$(PHPAPM_CACHE)/base-image/ready:
	@tests/k8s/bed/base-image.sh $(@D)
	@touch $@

$(PHPAPM_CACHE)/kubernetes/ready:
	@command -v micromamba >/dev/null || { echo 'Kubernetes comes from conda-forge: install micromamba.' >&2; exit 1; }
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(abspath $(@D)) --override-channels -c conda-forge etcd \
		$(foreach part,server node client,kubernetes-$(part)=$(KUBERNETES_VERSION))
	@touch $@
