# SPDX-License-Identifier: GPL-2.0

# The hardware headers come from Debian's kernel source, which only this model waits for.
linux_source = $(eval linux_source := $(shell ../../tools/fetch-kernel source))$(linux_source)

CFLAGS_t5 = -isystem /usr/include/lwip \
	-idirafter $(linux_source)/drivers/net/ethernet/chelsio/cxgb4 \
	-idirafter $(linux_source)/drivers/infiniband/hw/cxgb4
LDLIBS_t5 = -llwip
