# SPDX-License-Identifier: GPL-2.0
#
# The Kbuild file of a module that uses Verbena starts with
#
#	include /lib/modules/$(KERNELRELEASE)/verbena/module.mk

verbena-dir := $(dir $(lastword $(MAKEFILE_LIST)))

# ccflags-y would come after the kernel's own include/rdma, and lose to it.
LINUXINCLUDE := -I$(verbena-dir)include -I$(verbena-dir)stock-guard $(LINUXINCLUDE) \
		-include $(verbena-dir)external-config.h

ifndef VERBENA_EXTERNAL
KBUILD_EXTRA_SYMBOLS += $(verbena-dir)Module.symvers
endif
