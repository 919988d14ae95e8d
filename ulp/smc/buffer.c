// SPDX-License-Identifier: GPL-2.0

#include <linux/highmem.h>
#include <linux/scatterlist.h>

#include "buffer.h"

/* Closed connections and idle buffers belong to no process, so only a total can bound them. */
atomic_long_t smc_buf_pages;

/* The second half is for the smallest buffers, so that it serves many connections. */
static unsigned long page_limit(u8 size_code)
{
	return totalram_pages() / (size_code ? 8 : 4);
}

static unsigned int nr_pages(const struct smc_buf *buf)
{
	return DIV_ROUND_UP(buf->size, PAGE_SIZE);
}

static enum dma_data_direction direction(const struct smc_buf *buf)
{
	/* The CPU writes to a receive buffer too: it clears it between connections. */
	return buf->kind == SMC_BUF_RECV ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

/* The smallest size that holds @wanted bytes, or else the largest. */
u8 smc_buf_size_code(u32 wanted)
{
	return clamp(order_base_2(wanted) - SMC_BUF_MIN_SHIFT, 0, SMC_BUF_MAX_CODE);
}

struct smc_buf *smc_buf_alloc(enum smc_buf_kind kind, u8 size_code)
{
	u32 size = smc_buf_size(size_code);
	struct smc_buf *buf;

	buf = kvzalloc(struct_size(buf, pages, DIV_ROUND_UP(size, PAGE_SIZE)), GFP_KERNEL);
	if (!buf)
		return NULL;
	buf->kind = kind;
	buf->size_code = size_code;
	buf->size = size;
	INIT_LIST_HEAD(&buf->pool_node);
	INIT_LIST_HEAD(&buf->flow_node);

	if (atomic_long_add_return(nr_pages(buf), &smc_buf_pages) > page_limit(size_code)) {
		smc_buf_free(buf);
		return NULL;
	}
	for (unsigned int i = 0; i < nr_pages(buf); i++) {
		/* Under pressure, staying on TCP beats the OOM killer. */
		buf->pages[i] = alloc_page(GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL |
					   __GFP_NOWARN);
		if (!buf->pages[i]) {
			smc_buf_free(buf);
			return NULL;
		}
	}
	return buf;
}

void smc_buf_free(struct smc_buf *buf)
{
	for (u8 place = 0; place < SMC_LINK_PLACES; place++)
		smc_buf_unmap(buf, place);
	for (unsigned int i = 0; i < nr_pages(buf) && buf->pages[i]; i++)
		__free_page(buf->pages[i]);
	atomic_long_sub(nr_pages(buf), &smc_buf_pages);
	kvfree(buf);
}

/*
 * Each device has its own mapping of a page, so syncing is left to us. Otherwise the
 * unmapping of one could copy a stale bounce buffer over what came by another.
 */
static u64 map_page(struct smc_buf *buf, struct ib_device *dev, struct page *page)
{
	dma_addr_t dma;

	if (ib_uses_virt_dma(dev))
		return ib_dma_map_page(dev, page, 0, PAGE_SIZE, direction(buf));
	dma = dma_map_page_attrs(dev->dma_device, page, 0, PAGE_SIZE, direction(buf),
				 DMA_ATTR_SKIP_CPU_SYNC);
	if (!dma_mapping_error(dev->dma_device, dma))
		dma_sync_single_for_device(dev->dma_device, dma, PAGE_SIZE, direction(buf));
	return dma;
}

static void unmap_pages(struct smc_buf *buf, struct smc_buf_map *map, unsigned int count)
{
	while (count-- && !ib_uses_virt_dma(map->dev))
		dma_unmap_page_attrs(map->dev->dma_device, map->dma[count], PAGE_SIZE,
				     direction(buf), DMA_ATTR_SKIP_CPU_SYNC);
	kfree(map->dma);
	map->dma = NULL;
}

/* Links on two ports of one device share their mapping. */
static u64 *mapping_of_twin(const struct smc_buf *buf, const struct smc_buf_map *map)
{
	for (u8 place = 0; place < SMC_LINK_PLACES; place++) {
		const struct smc_buf_map *other = &buf->maps[place];

		if (other != map && other->dma && other->dev == map->dev)
			return other->dma;
	}
	return NULL;
}

static int map_pages(struct smc_buf *buf, struct smc_buf_map *map)
{
	map->dma = mapping_of_twin(buf, map);
	if (map->dma)
		return 0;
	map->dma = kmalloc_array(nr_pages(buf), sizeof(*map->dma), GFP_KERNEL);
	if (!map->dma)
		return -ENOMEM;

	for (unsigned int i = 0; i < nr_pages(buf); i++) {
		map->dma[i] = map_page(buf, map->dev, buf->pages[i]);
		if (ib_dma_mapping_error(map->dev, map->dma[i])) {
			unmap_pages(buf, map, i);
			return -ENOMEM;
		}
	}
	return 0;
}

static int fill_region(struct smc_buf *buf, struct smc_buf_map *map)
{
	unsigned int count = nr_pages(buf);
	struct scatterlist *sg __free(kvfree) = kvmalloc_array(count, sizeof(*sg), GFP_KERNEL);

	if (!sg)
		return -ENOMEM;
	sg_init_table(sg, count);
	for (unsigned int i = 0; i < count; i++) {
		sg_set_page(&sg[i], buf->pages[i], umin(buf->size, PAGE_SIZE), 0);
		sg_dma_address(&sg[i]) = map->dma[i];
		sg_dma_len(&sg[i]) = sg[i].length;
	}
	return ib_map_mr_sg(map->mr, sg, count, NULL, PAGE_SIZE) == count ? 0 : -EINVAL;
}

/* Prepares the memory region for the link in @place, which registers it when it is needed. */
int smc_buf_map(struct smc_buf *buf, u8 place, struct ib_pd *pd)
{
	struct smc_buf_map *map = &buf->maps[place];
	struct ib_mr *mr;
	int ret;

	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, nr_pages(buf));
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	*map = (struct smc_buf_map) { .dev = pd->device, .mr = mr, .rkey = mr->rkey };

	ret = map_pages(buf, map) ?: fill_region(buf, map);
	if (ret) {
		smc_buf_unmap(buf, place);
		return ret;
	}
	mr->iova = SMC_BUF_ADDR;
	return 0;
}

/* The contents stay readable. */
void smc_buf_unmap(struct smc_buf *buf, u8 place)
{
	struct smc_buf_map *map = &buf->maps[place];

	if (map->mr)
		ib_dereg_mr(map->mr);
	map->mr = NULL;
	if (map->dma && !mapping_of_twin(buf, map))
		unmap_pages(buf, map, nr_pages(buf));
	map->dma = NULL;
}

/* Clears what the first @used bytes of a stream have been in. */
void smc_buf_clear(struct smc_buf *buf, u64 used)
{
	unsigned int dirty = DIV_ROUND_UP(min_t(u64, used, buf->size), PAGE_SIZE);

	for (unsigned int i = 0; i < dirty; i++) {
		clear_highpage(buf->pages[i]);
		for (struct smc_buf_map *map = buf->maps; map < buf->maps + SMC_LINK_PLACES; map++)
			if (map->dma)
				ib_dma_sync_single_for_device(map->dev, map->dma[i], PAGE_SIZE,
							      direction(buf));
	}
}

/* The part of a range that lies in its first page. */
struct piece {
	u32 page;
	u32 offset;
	u32 len;
};

static struct piece first_piece(const struct smc_buf *buf, u64 pos, size_t len)
{
	u32 at = pos & (buf->size - 1);
	u32 offset = offset_in_page(at);

	return (struct piece) {
		.page = at >> PAGE_SHIFT,
		.offset = offset,
		.len = min3(len, (size_t)PAGE_SIZE - offset, (size_t)buf->size - at),
	};
}

/* Hands a range to its reader: the device for a send buffer, the CPU for a receive buffer. */
void smc_buf_sync(struct smc_buf *buf, u8 place, u64 pos, u32 len)
{
	const struct smc_buf_map *map = &buf->maps[place];

	/* A link that had failed by the time that the buffer was made has no map. */
	for (u64 end = pos + len; map->dma && pos < end;) {
		struct piece piece = first_piece(buf, pos, end - pos);
		u64 dma = map->dma[piece.page] + piece.offset;

		if (buf->kind == SMC_BUF_SEND)
			ib_dma_sync_single_for_device(map->dev, dma, piece.len, direction(buf));
		else
			ib_dma_sync_single_for_cpu(map->dev, dma, piece.len, direction(buf));
		pos += piece.len;
	}
}

static size_t copy(struct smc_buf *buf, u64 pos, size_t len, struct iov_iter *iter, bool out)
{
	size_t done = 0;

	while (done < len) {
		struct piece piece = first_piece(buf, pos + done, len - done);
		struct page *page = buf->pages[piece.page];
		size_t n = out ? copy_page_to_iter(page, piece.offset, piece.len, iter) :
				 copy_page_from_iter(page, piece.offset, piece.len, iter);

		done += n;
		if (n < piece.len)
			break;
	}
	return done;
}

/* These return the bytes copied, which are fewer than @len after a fault. */
size_t smc_buf_write(struct smc_buf *buf, u64 pos, size_t len, struct iov_iter *from)
{
	return copy(buf, pos, len, from, false);
}

size_t smc_buf_read(struct smc_buf *buf, u64 pos, size_t len, struct iov_iter *to)
{
	return copy(buf, pos, len, to, true);
}
