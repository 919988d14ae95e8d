/* SPDX-License-Identifier: GPL-2.0 */
/* User memory, pinned for a device. */
#ifndef _RDMA_IB_UMEM_H
#define _RDMA_IB_UMEM_H

#include <linux/mm.h>

/**
 * struct ib_umem - a pinned range of a process's memory; constant once made
 * @device: whom it is pinned for
 * @mm: whose locked-memory limit it counts against
 * @address: where it starts in that process
 * @length: in bytes
 * @writable: the device may write to it
 * @npages: how many pages it touches
 * @pages: those pages; it starts offset_in_page(@address) into the first
 */
struct ib_umem {
	struct ib_device *device;
	struct mm_struct *mm;
	unsigned long address;
	size_t length;
	bool writable;
	unsigned long npages;
	struct page **pages;
};

#endif
