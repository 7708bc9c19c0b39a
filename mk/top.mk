# apm_top and apm_trace. Programs are linked with --as-needed, so phpapm does not get these libraries.

LIBRARIES += libcurl ncursesw
PROGRAMS += $(BUILD)/apm_top $(BUILD)/apm_trace

$(BUILD)/apm_top $(BUILD)/apm_trace: $(BUILD)/apm_%: $(BUILD)/obj/cli/%/main.o $(BUILD)/libphpapm.a
	$(LINK)
