/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The model as one PCI Express function of a QEMU guest. The library keeps the
 * configuration space and the MSI-X table. There is no INTx.
 */
#ifndef MODEL_PCI_H
#define MODEL_PCI_H

#include "base.h"

#define PCI_BARS 6

/*
 * A 32-bit memory BAR. An access has 1, 2, 4 or 8 bytes, and its value is as the
 * little-endian CPU sees it: a big-endian register needs a swap. Writes are
 * posted: the guest already runs on when @write is called.
 */
struct pci_bar {
	u32 size;	/* a power of two; 0 if there is no such BAR */
	bool prefetchable;
	u64 (*read)(u32 offset, unsigned int size);
	void (*write)(u32 offset, unsigned int size, u64 value);
};

struct pci_function {
	u16 vendor, device, subsystem_vendor, subsystem;
	u8 revision;
	u32 class;	/* with the subclass and interface: 0x020000 is Ethernet */
	struct pci_bar bars[PCI_BARS];

	/* Accesses to the table and the pending bits do not reach the BAR's hooks. */
	struct {
		unsigned int vectors, bar;
		u32 table_offset, pending_offset;
	} msix;

	/* Optional. Four bytes of vital product data at an aligned address. */
	void (*vpd_read)(u16 address, u8 data[4]);
	void (*vpd_write)(u16 address, const u8 data[4]);

	/* Optional. The machine is reset, or the function by its FLR bit. */
	void (*reset)(void);
};

/* Call it once, from the model's start(). @function must last. */
void pci_plug(const struct pci_function *function);

/* A masked vector stays pending. With MSI-X or bus mastering off, nothing is sent. */
void pci_interrupt(unsigned int vector);

bool pci_msix_enabled(void);
bool pci_bus_master(void);

/* Where the guest has put a BAR. */
u64 pci_bar_address(unsigned int bar);

#endif
