# What the collector's C includes but nobody writes: the BPF programs' skeleton, and the layouts as text.

CLANG ?= clang
LLVM_STRIP ?= llvm-strip
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool)

# v2 is the newest instruction set whose bounds Linux 5.10's verifier follows well.
BPF_FLAGS = -target bpf -mcpu=v2 -O2 -g -std=gnu11 -D__TARGET_ARCH_$(shell uname -m) -I. \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch) -Wall -Wextra -Wno-unused-parameter \
	$(if $(WERROR),-Werror)
GENERATED_HEADERS := $(BUILD)/gen/apm.skel.h $(BUILD)/gen/layouts.inc

$(BUILD)/gen/apm.bpf.o: bpf/apm.bpf.c | build-packages
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MD -MP -c -o $@ $<
	$(LLVM_STRIP) -g $@

$(BUILD)/gen/apm.skel.h: $(BUILD)/gen/apm.bpf.o
	$(BPFTOOL) gen skeleton $< name apm > $@

$(BUILD)/gen/layouts.inc: $(sort $(wildcard offsets/layouts/*.layout))
	@mkdir -p $(@D)
	for layout in $^; do sed 's/.*/"&\\n"/' "$$layout"; echo ,; done > $@

$(foreach flavour,obj sanitized,$(BUILD)/$(flavour)/offsets/layouts.o): $(BUILD)/gen/layouts.inc
$(foreach flavour,obj sanitized,$(BUILD)/$(flavour)/collector/kernel/programs.o): $(BUILD)/gen/apm.skel.h
