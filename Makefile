# SPDX-License-Identifier: GPL-2.0
#
# The commands of the project; `make help` lists them. Kbuild reads the file
# Kbuild instead of this one.

KDIR ?= /lib/modules/$(shell uname -r)/build
O ?= build
CORE ?= verbena
PREFIX ?= /usr/local

version := 0.1

ifeq ($(filter verbena stock,$(CORE)),)
$(error CORE is '$(CORE)'; it can be verbena or stock)
endif
core-flag := $(if $(filter stock,$(CORE)),--stock-core)

# The shell leaves the tilde alone in `make KDIR=~/linux`.
path = '$(subst ','\'',$(if $(filter ~/%,$(firstword $1)),$(HOME)$(patsubst ~%,%,$1),$1))'

out := $(call path,$(O))
kdir := $(call path,$(KDIR))
root := $(call path,$(or $(INSTALL_MOD_PATH),$(DESTDIR)))
prefix := $(call path,$(DESTDIR)$(PREFIX))
source-flag := $(if $(KSRC),--source=$(call path,$(KSRC)))
sign-flags := $(if $(KEY)$(CERT),--sign $(call path,$(KEY)) $(call path,$(CERT)))

.PHONY: modules consumers modules_install install uninstall deb guest-modules
.PHONY: in-tree in-tree-undo tools models htmldocs
.PHONY: test soak bench hardware-check demo shell clean help

modules:
	+@tools/build-modules $(core-flag) $(source-flag) $(kdir) $(out)

consumers: modules
	+@tools/build-consumers $(source-flag) $(kdir) $(out)

# Consumers that were built once have to follow the modules.
with-consumers := $(filter consumers install,$(MAKECMDGOALS))$(shell ls -d $(out)/consumers 2>&-)

modules_install: modules $(if $(core-flag),,$(if $(with-consumers),consumers))
	+@$(if $(FORCE),VERBENA_FORCE=$(call path,$(FORCE))) \
		tools/install-modules $(sign-flags) $(kdir) $(out) $(root)

install: modules_install tools
	@$(MAKE) --no-print-directory -C tools/smcctl O="$$(realpath $(out)/tools)" install
	install -D -m 644 -t $(prefix)/share/man/man7 packaging/verbena.7

uninstall:
	@tools/uninstall-modules $(root)
	@$(MAKE) --no-print-directory -C tools/smcctl uninstall
	rm -f $(prefix)/share/man/man7/verbena.7

deb:
	@tools/make-deb $(CORE) $(version) $(out)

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

htmldocs:
	@tools/install-deps docs
	@LINUX_SOURCE="$$(tools/fetch-kernel source)" PYTHONDONTWRITEBYTECODE=1 \
		/usr/bin/python3 -m sphinx -q -W --keep-going -D version=$(version) \
		-D release=$(version) Documentation $(out)/html
	@echo $(out)/html/index.html

hardware-check:
	$(if $(and $(DEV),$(PEER)),,$(error name the device and the peer: make $@ DEV=... PEER=...))
	@tools/hardware-check $(if $(REPORT),--report=$(call path,$(REPORT))) -- \
		$(call path,$(DEV)) $(call path,$(PEER))

# What follows starts builds of its own, which our variables must not steer.
afresh := env -u MAKEFLAGS -u MAKELEVEL -u MAKEOVERRIDES -u KDIR -u KSRC -u O -u CORE

test:
	@tools/install-deps
	@tools/fetch-kernel image headers source >/dev/null
	@$(afresh) tests/run $(if $(core-flag),--stack verbena-smc $(or $(SUITE),smc),$(SUITE))

soak:
	@tools/install-deps
	@tools/fetch-kernel image headers source >/dev/null
	@$(afresh) tests/run-soak $(if $(MINUTES),--minutes=$(MINUTES)) \
		$(if $(SEED),--seed=$(SEED)) $(PARTS)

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
	@if [ -e $(out)/html/.buildinfo ]; then \
		rm -r $(out)/html; rmdir --ignore-fail-on-non-empty $(out); \
	fi
	@if [ -d $(out)/deb ]; then \
		rm -f $(out)/deb/verbena*.deb; rmdir --ignore-fail-on-non-empty $(out)/deb $(out); \
	fi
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
make consumers            also build the kernel's NVMe-oF, NFS/RDMA and IPoIB for them
make modules_install      install what was built, with headers [INSTALL_MOD_PATH=root]
make install              the modules, consumers, smcctl and manual pages [PREFIX, DESTDIR]
                          FORCE=1 even if a device is lost; KEY=file CERT=file to sign
make uninstall            take all that away again
make deb [CORE=stock]     build a DKMS package, in build/deb/
make htmldocs             build the manual, in build/html/
make tools                build smcctl, in build/tools/
make models               build the models of adapters, in build/models/
make in-tree KSRC=dir     replace the RDMA stack of a kernel source tree
make in-tree-undo KSRC=dir
make demo [HCA=name]      carry traffic between a Verbena guest and a stock one
make shell [HCA=name]     get a shell in those guests; HCA is mlx4 or cxgb4
make guest-modules        build for the guests' kernel and print where
make test [SUITE=name]    run the tests; FILTER=glob picks among the KUnit suites
make test CORE=stock      run the SMC suite with our smc on Debian's RDMA core
make soak [PARTS=faults]  run what takes too long for that [MINUTES=limit] [SEED=n]
make bench [PARTS=base]   measure speed beside stock Linux, and redraw the chart
make hardware-check DEV=device PEER=address [REPORT=file]
                          test a card against another machine that runs the same
make clean                remove build/; the cache of kernels stays
endef

help:
	@:$(info $(help))
