// SPDX-License-Identifier: GPL-2.0

#include <linux/highmem.h>
#include <linux/scatterlist.h>

#include "buffer.h"

/* Closed connections and idle buffers belong to no process, so only a total can bound them. */
atomic_long_t smc_buf_pages;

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
	INIT_LIST_HEAD(&buf->flow_node);

	if (atomic_long_add_return(nr_pages(buf), &smc_buf_pages) > totalram_pages() / 4) {
		smc_buf_free(buf);
		return NULL;
	}
	for (unsigned int i = 0; i < nr_pages(buf); i++) {
		/* Under pressure, staying on TCP beats the OOM killer. */
		buf->pages[i].page = alloc_page(GFP_KERNEL | __GFP_ZERO | __GFP_RETRY_MAYFAIL |
						__GFP_NOWARN);
		if (!buf->pages[i].page) {
			smc_buf_free(buf);
			return NULL;
		}
	}
	return buf;
}

void smc_buf_free(struct smc_buf *buf)
{
	smc_buf_unmap(buf);
	for (unsigned int i = 0; i < nr_pages(buf) && buf->pages[i].page; i++)
		__free_page(buf->pages[i].page);
	atomic_long_sub(nr_pages(buf), &smc_buf_pages);
	kvfree(buf);
}

static void unmap_pages(struct smc_buf *buf, unsigned int count)
{
	while (count--)
		ib_dma_unmap_page(buf->dev, buf->pages[count].dma, PAGE_SIZE, direction(buf));
	buf->dev = NULL;
}

static int map_pages(struct smc_buf *buf, struct ib_device *dev, struct scatterlist *sg)
{
	buf->dev = dev;
	sg_init_table(sg, nr_pages(buf));
	for (unsigned int i = 0; i < nr_pages(buf); i++) {
		struct smc_buf_page *p = &buf->pages[i];

		p->dma = ib_dma_map_page(dev, p->page, 0, PAGE_SIZE, direction(buf));
		if (ib_dma_mapping_error(dev, p->dma)) {
			unmap_pages(buf, i);
			return -ENOMEM;
		}
		sg_set_page(&sg[i], p->page, min(buf->size, (u32)PAGE_SIZE), 0);
		sg_dma_address(&sg[i]) = p->dma;
		sg_dma_len(&sg[i]) = sg[i].length;
	}
	return 0;
}

/* Prepares the memory region. The first smc_link_send() that names the buffer registers it. */
int smc_buf_map(struct smc_buf *buf, struct ib_pd *pd)
{
	struct scatterlist *sg __free(kvfree) =
		kvmalloc_array(nr_pages(buf), sizeof(*sg), GFP_KERNEL);
	struct ib_mr *mr;
	int ret;

	if (!sg)
		return -ENOMEM;
	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, nr_pages(buf));
	if (IS_ERR(mr))
		return PTR_ERR(mr);
	buf->mr = mr;

	ret = map_pages(buf, pd->device, sg);
	if (!ret && ib_map_mr_sg(mr, sg, nr_pages(buf), NULL, PAGE_SIZE) != nr_pages(buf))
		ret = -EINVAL;
	if (ret) {
		smc_buf_unmap(buf);
		return ret;
	}
	mr->iova = SMC_BUF_ADDR;
	buf->rkey = mr->rkey;
	return 0;
}

/* The contents stay readable. */
void smc_buf_unmap(struct smc_buf *buf)
{
	if (buf->mr)
		ib_dereg_mr(buf->mr);
	buf->mr = NULL;
	if (buf->dev)
		unmap_pages(buf, nr_pages(buf));
}

void smc_buf_clear(struct smc_buf *buf)
{
	for (unsigned int i = 0; i < nr_pages(buf); i++) {
		clear_highpage(buf->pages[i].page);
		if (buf->dev)
			ib_dma_sync_single_for_device(buf->dev, buf->pages[i].dma, PAGE_SIZE,
						      direction(buf));
	}
}

/* The part of a range that lies in its first page. */
struct piece {
	const struct smc_buf_page *in;
	u32 offset;
	u32 len;
};

static struct piece first_piece(const struct smc_buf *buf, u64 pos, size_t len)
{
	u32 at = pos & (buf->size - 1);
	u32 offset = offset_in_page(at);

	return (struct piece) {
		.in = &buf->pages[at >> PAGE_SHIFT],
		.offset = offset,
		.len = min3(len, (size_t)PAGE_SIZE - offset, (size_t)buf->size - at),
	};
}

/* Hands a range to its reader: the device for a send buffer, the CPU for a receive buffer. */
void smc_buf_sync(struct smc_buf *buf, u64 pos, u32 len)
{
	for (u64 end = pos + len; pos < end;) {
		struct piece piece = first_piece(buf, pos, end - pos);
		u64 dma = piece.in->dma + piece.offset;

		if (buf->kind == SMC_BUF_SEND)
			ib_dma_sync_single_for_device(buf->dev, dma, piece.len, direction(buf));
		else
			ib_dma_sync_single_for_cpu(buf->dev, dma, piece.len, direction(buf));
		pos += piece.len;
	}
}

static size_t copy(struct smc_buf *buf, u64 pos, size_t len, struct iov_iter *iter, bool out)
{
	size_t done = 0;

	while (done < len) {
		struct piece piece = first_piece(buf, pos + done, len - done);
		struct page *page = piece.in->page;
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
