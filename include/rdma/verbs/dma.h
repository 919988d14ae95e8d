/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The DMA API for RDMA devices. For a software device, which has no
 * dma_device, the "DMA address" of memory is its kernel address.
 */
#ifndef _RDMA_VERBS_DMA_H
#define _RDMA_VERBS_DMA_H

#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <rdma/verbs/device.h>

static inline bool ib_uses_virt_dma(struct ib_device *device)
{
	return !device->dma_device;
}

static inline void *ib_virt_dma_to_ptr(u64 addr)
{
	return (void *)(unsigned long)addr;
}

static inline struct page *ib_virt_dma_to_page(u64 addr)
{
	return virt_to_page(ib_virt_dma_to_ptr(addr));
}

static inline bool ib_dma_pci_p2p_dma_supported(struct ib_device *device)
{
	return device->dma_device && dma_pci_p2pdma_supported(device->dma_device);
}

static inline unsigned int ib_dma_max_seg_size(struct ib_device *device)
{
	return device->dma_device ? dma_get_max_seg_size(device->dma_device) : UINT_MAX;
}

static inline int ib_dma_mapping_error(struct ib_device *device, u64 addr)
{
	return device->dma_device ? dma_mapping_error(device->dma_device, addr) : 0;
}

static inline u64 ib_dma_map_single(struct ib_device *device, void *ptr, size_t size,
				    enum dma_data_direction dir)
{
	if (device->dma_device)
		return dma_map_single(device->dma_device, ptr, size, dir);
	return (unsigned long)ptr;
}

static inline void ib_dma_unmap_single(struct ib_device *device, u64 addr, size_t size,
				       enum dma_data_direction dir)
{
	if (device->dma_device)
		dma_unmap_single(device->dma_device, addr, size, dir);
}

static inline u64 ib_dma_map_page(struct ib_device *device, struct page *page,
				  unsigned long offset, size_t size, enum dma_data_direction dir)
{
	if (device->dma_device)
		return dma_map_page(device->dma_device, page, offset, size, dir);
	return (unsigned long)page_address(page) + offset;
}

static inline void ib_dma_unmap_page(struct ib_device *device, u64 addr, size_t size,
				     enum dma_data_direction dir)
{
	if (device->dma_device)
		dma_unmap_page(device->dma_device, addr, size, dir);
}

/* Returns the number of mapped entries, or 0 on failure. */
static inline int ib_dma_map_sg(struct ib_device *device, struct scatterlist *list, int nents,
				enum dma_data_direction dir)
{
	struct scatterlist *sg;
	int i;

	if (device->dma_device)
		return dma_map_sg(device->dma_device, list, nents, dir);

	for_each_sg(list, sg, nents, i) {
		sg_dma_len(sg) = sg->length;
		sg_dma_address(sg) = (unsigned long)sg_virt(sg);
	}
	return nents;
}

static inline void ib_dma_unmap_sg(struct ib_device *device, struct scatterlist *list, int nents,
				   enum dma_data_direction dir)
{
	if (device->dma_device)
		dma_unmap_sg(device->dma_device, list, nents, dir);
}

static inline void ib_dma_sync_single_for_cpu(struct ib_device *device, u64 addr, size_t size,
					      enum dma_data_direction dir)
{
	if (device->dma_device)
		dma_sync_single_for_cpu(device->dma_device, addr, size, dir);
}

static inline void ib_dma_sync_single_for_device(struct ib_device *device, u64 addr, size_t size,
						 enum dma_data_direction dir)
{
	if (device->dma_device)
		dma_sync_single_for_device(device->dma_device, addr, size, dir);
}

#endif
