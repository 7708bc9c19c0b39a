# apm_top. Programs are linked with --as-needed, so phpapm does not get these libraries.

LIBRARIES += libcurl ncursesw
PROGRAMS += $(BUILD)/apm_top

$(BUILD)/apm_top: $(BUILD)/obj/cli/top/main.o $(BUILD)/libphpapm.a
	$(LINK)
