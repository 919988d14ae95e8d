/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The guest's memory. An access beyond it is the violation "dma-range", and one
 * with bus mastering off is "dma-disabled"; both fail and move no data.
 *
 * The guest runs meanwhile: copy what it may change, then check the copy.
 */
#ifndef MODEL_DMA_H
#define MODEL_DMA_H

#include "base.h"

/* NULL on failure. The pointer holds until the model returns to the loop. */
void *dma_map(u64 address, size_t size);

/* A read that fails gives zeroes. */
bool dma_read(u64 address, void *to, size_t size);
bool dma_write(u64 address, const void *from, size_t size);

/* Writes an entry so that the guest sees the byte at @owner_offset change last. */
bool dma_publish(u64 address, const void *from, size_t size, size_t owner_offset);

/* Whether the range is memory. It reports nothing. */
bool dma_valid(u64 address, size_t size);

#endif
