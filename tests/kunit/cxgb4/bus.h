/* SPDX-License-Identifier: GPL-2.0 */
/* Comes before each file of the provider, and leads its register accesses to card.c. */
#ifndef _TESTS_CXGB4_BUS_H
#define _TESTS_CXGB4_BUS_H

#include <linux/io.h>
#include <linux/pci.h>

void __iomem *card_map(phys_addr_t start, size_t len);
void card_unmap(void __iomem *start);
void card_stop_dma(struct pci_dev *pci);
void card_write(u32 value, void __iomem *where);
void card_write_slot(void __iomem *where, const void *slot, size_t words);

#undef ioremap_wc
#undef iounmap
#undef writel
#undef __iowrite64_copy
#define ioremap_wc card_map
#define iounmap card_unmap
#define pci_clear_master card_stop_dma
#define writel card_write
#define __iowrite64_copy card_write_slot

#endif
