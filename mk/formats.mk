# What the profile formats include but nobody writes: pprof's messages, and the SVG's script as text.

LIBRARIES += libprotobuf-c zlib
SOURCES += $(BUILD)/gen/pprof.pb-c.c
GENERATED += $(BUILD)/gen/pprof.pb-c.h $(BUILD)/gen/svg_script.h

vpath %.proto ui/formats
$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto | build-packages
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $<

PPROF_USERS := ui/formats/profile_pprof.o tests/unit/test_ui_formats.o
$(foreach flavour,obj sanitized,$(PPROF_USERS:%=$(BUILD)/$(flavour)/%)): $(BUILD)/gen/pprof.pb-c.h

$(BUILD)/gen/svg_script.h: ui/formats/svg_script.js mk/formats.mk
	@mkdir -p $(@D)
	@printf '#define SVG_SCRIPT_SHA256 "%s"\n#define SVG_SCRIPT \\\n' \
		"$$(sha256sum <$< | head -c 64 | tr a-f A-F | basenc --base16 -d | base64)" >$@
	@sed -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n" \\/' $< >>$@
	@echo '""' >>$@

$(foreach flavour,obj sanitized,$(BUILD)/$(flavour)/ui/formats/profile_svg.o): $(BUILD)/gen/svg_script.h
