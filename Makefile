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

.PHONY: modules modules_install guest-modules in-tree in-tree-undo tools models
.PHONY: test soak bench demo shell clean help

modules:
	+@tools/build-modules $(core-flag) $(if $(KSRC),--source=$(call path,$(KSRC))) \
		$(call path,$(KDIR)) $(out)

modules_install: modules
	+@tools/install-modules $(call path,$(KDIR)) $(out) $(call path,$(INSTALL_MOD_PATH))

guest-modules:
	@tools/install-deps build
	+@tools/guest-modules $(core-flag)

in-tree in-tree-undo:
	$(if $(KSRC),,$(error give the kernel source tree: make $@ KSRC=...))
	@tools/in-tree $(if $(filter %-undo,$@),--undo) $(call path,$(KSRC))

tools:
	@mkdir -p $(out)/tools
	@$(MAKE) --no-print-directory -C tools/smcctl O="$$(realpath $(out)/tools)"

models:
	@mkdir -p $(out)/models
	+@$(MAKE) --no-print-directory -C tests/models O="$$(realpath $(out)/models)"

# What follows starts builds of its own, which our variables must not steer.
afresh := env -u MAKEFLAGS -u MAKELEVEL -u MAKEOVERRIDES -u KDIR -u KSRC -u O -u CORE

soak: override SUITE = soak
test soak:
	@tools/install-deps
	@tools/fetch-kernel image headers source >/dev/null
	@$(afresh) tests/run $(if $(core-flag),--stack verbena-smc $(or $(SUITE),smc),$(SUITE))

bench:
	@tools/install-deps build demo system
	@tools/fetch-kernel image headers >/dev/null
	@$(afresh) tools/bench --chart Documentation/speed.svg $(PARTS)

hca-flag := $(if $(HCA),--hca=$(call path,$(HCA)))
hca-needs := $(if $(filter cxgb4,$(HCA)),source)

demo:
	@tools/install-deps build demo $(if $(HCA),models)
	@tools/fetch-kernel image headers $(hca-needs) >/dev/null
	@$(afresh) tools/demo $(hca-flag)

shell:
	@tools/install-deps build demo $(if $(HCA),models)
	@tools/fetch-kernel image headers $(hca-needs) >/dev/null
	@$(afresh) tools/guest shell $(hca-flag)

clean:
	@if [ -e $(out)/.verbena-build ]; then rm -r $(out); fi
	@if [ -d $(out)/models/objects/lib ]; then \
		rm -r $(out)/models; rmdir --ignore-fail-on-non-empty $(out); \
	fi
	@if [ -f $(out)/tools/smcctl ]; then \
		rm -f $(out)/tools/smcctl $(out)/tools/smcctl-preload.so; \
		rmdir --ignore-fail-on-non-empty $(out)/tools $(out); \
	fi

define help
make [KDIR=dir] [O=dir]   build the modules for a Linux 6.12, in build/
make KSRC=dir             with that kernel's source, which iw_cxgb4 needs
make CORE=stock           build only smc, for the kernel's own RDMA core
make modules_install      install them in updates/ [INSTALL_MOD_PATH=root]
make tools                build smcctl, in build/tools/
make models               build the models of adapters, in build/models/
make in-tree KSRC=dir     replace the RDMA stack of a kernel source tree
make in-tree-undo KSRC=dir
make demo [HCA=name]      carry traffic between a Verbena guest and a stock one
make shell [HCA=name]     get a shell in those guests; HCA is mlx4 or cxgb4
make guest-modules        build for the guests' kernel and print where
make test [SUITE=name]    run the tests; FILTER=glob picks among the KUnit suites
make test CORE=stock      run the SMC suite with our smc on Debian's RDMA core
make soak                 run what takes too long for that
make bench [PARTS=base]   measure speed beside stock Linux, and redraw the chart
make clean                remove build/; the cache of kernels stays
endef

help:
	@:$(info $(help))
