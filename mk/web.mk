# The pages are served as they are written. The assembler includes each file of ui/web/ in assets.o.

WEB_FILES := $(sort $(shell find ui/web -type f))
WEB_OBJECTS := $(BUILD)/obj/ui/http/assets.o $(BUILD)/sanitized/ui/http/assets.o

web_symbol = web_$(subst /,_,$(subst .,_,$(subst -,_,$(1))))
web_entry = X($(call web_symbol,$(1)), "$(1:ui/web%=%)", "$(1)")

# A folder changes when a file is added to it or removed.
$(BUILD)/gen/web_assets.h: mk/web.mk $(shell find ui/web -type d)
	@mkdir -p $(@D)
	@echo '#define WEB_ASSETS(X) $(foreach file,$(WEB_FILES),$(call web_entry,$(file)))' >$@

$(WEB_OBJECTS): $(BUILD)/gen/web_assets.h $(WEB_FILES)

GENERATED_HEADERS += $(BUILD)/gen/web_assets.h
