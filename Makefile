# SPDX-License-Identifier: GPL-2.0
#
# The commands of the project; `make help` lists them. Kbuild reads the file
# Kbuild instead of this one.

KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build
CORE ?= verbena

ifeq ($(filter verbena stock,$(CORE)),)
$(error CORE is '$(CORE)'; it can be verbena or stock)
endif
core-flag := $(if $(filter stock,$(CORE)),--stock-core)

# The shell leaves the tilde alone in `make KDIR=~/linux`.
path = '$(subst ','\'',$(if $(filter ~/%,$(firstword $1)),$(HOME)$(patsubst ~%,%,$1),$1))'

out := $(call path,$(O))

.PHONY: modules modules_install guest-modules tools test demo shell clean help

modules:
	+@tools/build-modules $(core-flag) $(call path,$(KDIR)) $(out)

modules_install: modules
	+@tools/install-modules $(call path,$(KDIR)) $(out) $(call path,$(INSTALL_MOD_PATH))

guest-modules:
	@tools/install-deps build
	+@tools/guest-modules $(core-flag)

tools:
	@mkdir -p $(out)/tools
	@$(MAKE) --no-print-directory -C tools/smcctl O="$$(realpath $(out)/tools)"

# What follows starts builds of its own, which our variables must not steer.
afresh := env -u MAKEFLAGS -u MAKELEVEL -u MAKEOVERRIDES -u KDIR -u O -u CORE

test:
	@tools/install-deps
	@tools/fetch-kernel image headers source >/dev/null
	@$(afresh) tests/run $(SUITE)

demo:
	@tools/install-deps build demo
	@tools/fetch-kernel image headers >/dev/null
	@$(afresh) tools/demo

shell:
	@tools/install-deps build demo
	@tools/fetch-kernel image headers >/dev/null
	@$(afresh) tools/guest shell

clean:
	@if [ -e $(out)/.verbena-build ]; then rm -r $(out); fi
