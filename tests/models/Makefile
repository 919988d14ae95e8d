# SPDX-License-Identifier: GPL-2.0
#
# Builds each directory beside lib/ into the program $(O)/DIRECTORY. A model that
# needs more flags sets CFLAGS_name and LDLIBS_name in its own flags.mk.

O ?= ../../build/models
CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -Wall -Wextra -Werror -Wno-unused-parameter
override CPPFLAGS += -D_GNU_SOURCE -I. -MMD -MP
override LDLIBS += -lz

models := $(filter-out lib,$(patsubst %/,%,$(sort $(dir $(wildcard */*.c)))))
objects = $(patsubst %.c,$(O)/objects/%.o,$(wildcard $1/*.c $1/*/*.c))

-include $(wildcard */flags.mk)

.PHONY: all $(models)
all: $(models)
$(models): %: $(O)/%

.SECONDEXPANSION:
$(addprefix $(O)/,$(models)): $(O)/%: $$(call objects,$$*) $(call objects,lib)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@.new $^ $(LDLIBS_$*) $(LDLIBS)
	mv $@.new $@

$(O)/objects/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) $(CFLAGS_$(firstword $(subst /, ,$*))) -c -o $@ $<

-include $(patsubst %.o,%.d,$(foreach part,lib $(models),$(call objects,$(part))))
