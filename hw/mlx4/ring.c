// SPDX-License-Identifier: GPL-2.0
/* Rings and doorbell records: allocating the kernel's, and pinning a user's. */
#include "context.h"
#include "ring.h"

/* Up to this size a ring of the kernel's is one piece of memory. */
#define MAX_CONTIGUOUS	(2 * PAGE_SIZE)
#define MTT_BATCH	32

/* The library packs records into pages, and each is pinned and charged for once. */
struct mlx4_ib_record_page {
	struct mlx4_ib_context *context;
	struct ib_umem *umem;
	unsigned int users;
};

/* Fills @mtt, which has an entry for each of @umem's blocks. */
int mlx4_ib_write_mtt(struct mlx4_dev *hw, struct mlx4_mtt *mtt, const struct ib_umem *umem)
{
	struct ib_block_iter block = ib_umem_blocks(umem, mtt->page_shift);
	int count = MTT_BATCH, err = 0;
	u64 batch[MTT_BATCH];

	for (int done = 0; !err && count == MTT_BATCH; done += count) {
		for (count = 0; count < MTT_BATCH && ib_umem_next_block(&block); count++)
			batch[count] = block.address;
		err = mlx4_write_mtt(hw, mtt, done, count, batch);
		cond_resched();
	}
	return err;
}

static int translate(struct mlx4_ib_ring *ring, struct mlx4_dev *hw, int blocks, int shift)
{
	int err = mlx4_mtt_init(hw, blocks, shift, &ring->mtt);

	if (err)
		return err;
	err = ring->umem ? mlx4_ib_write_mtt(hw, &ring->mtt, ring->umem) :
			   mlx4_buf_write_mtt(hw, &ring->mtt, &ring->buf);
	if (err)
		mlx4_mtt_cleanup(hw, &ring->mtt);
	return err;
}

static void release_memory(struct mlx4_ib_ring *ring, struct mlx4_dev *hw)
{
	if (ring->umem)
		ib_umem_release(ring->umem);
	else
		mlx4_buf_free(hw, ring->size, &ring->buf);
	*ring = (struct mlx4_ib_ring) {};
}

static struct ib_umem *pin(const struct mlx4_ib_place *place, u64 address, u32 size)
{
	if (!PAGE_ALIGNED(address))
		return ERR_PTR(ib_refuse(&place->dev->ib, place->verb, -EINVAL,
					 "buf_addr %#llx is not at the start of a page", address));
	return ib_umem_get(place->udata->context, place->verb, address, size, true);
}

/* A ring of the kernel's comes zeroed. @block_sizes matters for a user's. */
int mlx4_ib_ring_make(struct mlx4_ib_ring *ring, const struct mlx4_ib_place *place, u32 size,
		      u64 block_sizes)
{
	struct mlx4_ib_device *dev = place->dev;
	int blocks, shift, err;

	if (place->udata) {
		struct ib_umem *umem = pin(place, place->ring, size);

		if (IS_ERR(umem))
			return PTR_ERR(umem);
		ring->umem = umem;
		shift = ib_umem_block_shift(umem, 0, block_sizes);
		blocks = ib_umem_block_count(umem, 0, shift);
	} else {
		if (mlx4_buf_alloc(dev->hw, size, MAX_CONTIGUOUS, &ring->buf))
			return ib_refuse(&dev->ib, place->verb, -ENOMEM,
					 "no memory for a ring of %u bytes", size);
		shift = ring->buf.page_shift;
		blocks = ring->buf.npages;
	}

	ring->size = size;
	err = translate(ring, dev->hw, blocks, shift);
	if (err)
		release_memory(ring, dev->hw);
	return mlx4_ib_check(&dev->ib, place->verb, err, "provide translation entries");
}

void mlx4_ib_ring_free(struct mlx4_ib_ring *ring, struct mlx4_dev *hw)
{
	if (!ring->size)
		return;
	mlx4_mtt_cleanup(hw, &ring->mtt);
	release_memory(ring, hw);
}

static struct mlx4_ib_record_page *add_page(struct mlx4_ib_context *context,
					    const struct mlx4_ib_place *place)
{
	struct mlx4_ib_record_page *page = kzalloc(sizeof(*page), GFP_KERNEL_ACCOUNT);
	int err;

	lockdep_assert_held(&context->records_lock);

	if (!page)
		return ERR_PTR(-ENOMEM);

	page->context = context;
	page->umem = pin(place, round_down(place->record, PAGE_SIZE), PAGE_SIZE);
	err = PTR_ERR_OR_ZERO(page->umem) ?:
	      xa_insert(&context->record_pages, PFN_DOWN(page->umem->address), page, GFP_KERNEL);
	if (!err)
		return page;

	ib_umem_release(page->umem);
	kfree(page);
	return ERR_PTR(err);
}

static int pin_record(struct mlx4_ib_record *record, const struct mlx4_ib_place *place, size_t size)
{
	struct mlx4_ib_context *context = to_mlx4_context(place->udata->context);
	struct mlx4_ib_record_page *page;

	if (!IS_ALIGNED(place->record, size))
		return ib_refuse(&place->dev->ib, place->verb, -EINVAL,
				 "db_addr %#llx is not a multiple of %zu", place->record, size);

	guard(mutex)(&context->records_lock);

	page = xa_load(&context->record_pages, PFN_DOWN(place->record)) ?: add_page(context, place);
	if (IS_ERR(page))
		return PTR_ERR(page);

	page->users++;
	record->page = page;
	record->db.dma = sg_dma_address(page->umem->dma.sgl) + offset_in_page(place->record);
	return 0;
}

static void unpin_record(struct mlx4_ib_record_page *page)
{
	struct mlx4_ib_context *context = page->context;

	guard(mutex)(&context->records_lock);

	if (--page->users)
		return;
	xa_erase(&context->record_pages, PFN_DOWN(page->umem->address));
	ib_umem_release(page->umem);
	kfree(page);
}

/* @words is 1 or 2. A record of the kernel's comes zeroed. */
int mlx4_ib_record_make(struct mlx4_ib_record *record, const struct mlx4_ib_place *place,
			unsigned int words)
{
	size_t size = words * sizeof(__be32);

	if (place->udata)
		return pin_record(record, place, size);

	if (mlx4_db_alloc(place->dev->hw, &record->db, ilog2(words)))
		return ib_refuse(&place->dev->ib, place->verb, -ENOMEM,
				 "no memory for a doorbell record");
	memset(record->db.db, 0, size);
	return 0;
}

void mlx4_ib_record_free(struct mlx4_ib_record *record, struct mlx4_dev *hw)
{
	if (record->page)
		unpin_record(record->page);
	else if (record->db.db)
		mlx4_db_free(hw, &record->db);
}
