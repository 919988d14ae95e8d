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

static void unmap_pages(struct smc_buf *buf, struct smc_buf_map *map, unsigned int count)
{
	while (count--)
		ib_dma_unmap_page(map->dev, map->dma[count], PAGE_SIZE, direction(buf));
	kfree(map->dma);
	map->dma = NULL;
}

static int map_pages(struct smc_buf *buf, struct smc_buf_map *map, struct scatterlist *sg)
{
	map->dma = kmalloc_array(nr_pages(buf), sizeof(*map->dma), GFP_KERNEL);
	if (!map->dma)
		return -ENOMEM;

	sg_init_table(sg, nr_pages(buf));
	for (unsigned int i = 0; i < nr_pages(buf); i++) {
		map->dma[i] = ib_dma_map_page(map->dev, buf->pages[i], 0, PAGE_SIZE,
					      direction(buf));
		if (ib_dma_mapping_error(map->dev, map->dma[i])) {
			unmap_pages(buf, map, i);
			return -ENOMEM;
		}
		sg_set_page(&sg[i], buf->pages[i], min(buf->size, (u32)PAGE_SIZE), 0);
		sg_dma_address(&sg[i]) = map->dma[i];
		sg_dma_len(&sg[i]) = sg[i].length;
	}
	return 0;
}

/* Prepares the memory region for the link in @place, which registers it when it is needed. */
int smc_buf_map(struct smc_buf *buf, u8 place, struct ib_pd *pd)
{
	struct scatterlist *sg __free(kvfree) =
		kvmalloc_array(nr_pages(buf), sizeof(*sg), GFP_KERNEL);
	struct smc_buf_map *map = &buf->maps[place];
	struct ib_mr *mr;
	int ret;

	if (!sg)
		return -ENOMEM;
	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, nr_pages(buf));
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	*map = (struct smc_buf_map) { .dev = pd->device, .mr = mr, .rkey = mr->rkey };

	ret = map_pages(buf, map, sg);
	if (!ret && ib_map_mr_sg(mr, sg, nr_pages(buf), NULL, PAGE_SIZE) != nr_pages(buf))
		ret = -EINVAL;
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
	if (map->dma)
		unmap_pages(buf, map, nr_pages(buf));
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
