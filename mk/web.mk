# The pages are served as they are written. The assembler includes each file of ui/web/ in assets.o, and the
# chart library from Debian's libjs-dygraphs.

DYGRAPHS := /usr/share/javascript/dygraphs/dygraph.min.js

WEB_FILES := $(sort $(shell find ui/web -type f))
WEB_OBJECTS := $(BUILD)/obj/ui/http/assets.o $(BUILD)/sanitized/ui/http/assets.o

web_symbol = web$(subst /,_,$(subst .,_,$(subst -,_,$(1))))
# $(1) is the path in URLs, and $(2) the file.
web_entry = X($(call web_symbol,$(1)), "$(1)", "$(2)")
WEB_ENTRIES = $(foreach file,$(WEB_FILES),$(call web_entry,$(file:ui/web%=%),$(file))) \
	$(call web_entry,/lib/dygraph.min.js,$(DYGRAPHS))

# A folder changes when a file is added to it or removed.
$(BUILD)/gen/web_assets.h: mk/web.mk $(shell find ui/web -type d)
	@mkdir -p $(@D)
	@echo '#define WEB_ASSETS(X) $(WEB_ENTRIES)' >$@

# If the library is missing, it is for build-packages to say so.
$(WEB_OBJECTS): $(BUILD)/gen/web_assets.h $(WEB_FILES) $(wildcard $(DYGRAPHS))

GENERATED_HEADERS += $(BUILD)/gen/web_assets.h
