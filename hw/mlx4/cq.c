// SPDX-License-Identifier: GPL-2.0
/* Making, resizing and destroying completion queues. The firmware initialises their rings. */
#include <rdma/mlx4-abi.h>

#include "context.h"
#include "cq.h"
#include "qp.h"

#define VERB	"create_cq"

/* The words of the doorbell record. */
enum { RECORD_CONSUMER, RECORD_ARM, RECORD_WORDS };

static void hw_completion(struct mlx4_cq *hw)
{
	ib_cq_notify(&container_of(hw, struct mlx4_ib_cq, hw)->ib);
}

static void hw_event(struct mlx4_cq *hw, enum mlx4_event type)
{
	ib_cq_event(&container_of(hw, struct mlx4_ib_cq, hw)->ib, IB_EVENT_CQ_ERR);
}

static void wake_consumer(struct work_struct *work)
{
	ib_cq_notify(&container_of(work, struct mlx4_ib_cq, wake)->ib);
}

void mlx4_ib_wake_all_cqs(struct mlx4_ib_device *dev)
{
	struct mlx4_ib_cq *cq;

	guard(spinlock_irqsave)(&dev->cqs_lock);

	list_for_each_entry(cq, &dev->cqs, device_entry)
		mlx4_ib_cq_wake(cq);
}

void mlx4_ib_cq_add(struct mlx4_ib_cq *cq, struct mlx4_ib_wq *wq)
{
	guard(spinlock_irqsave)(&cq->lock);

	wq->cq = cq;
	list_add_tail(&wq->cq_entry, &cq->queues);
}

void mlx4_ib_cq_remove(struct mlx4_ib_wq *wq)
{
	guard(spinlock_irqsave)(&wq->cq->lock);

	list_del(&wq->cq_entry);
}

/* One entry stays free, for the marker of a resize. */
static u32 entries_for(u32 cqe)
{
	return roundup_pow_of_two(cqe + 1);
}

static int make_ring(struct mlx4_ib_ring *ring, const struct mlx4_ib_place *place, u32 entries)
{
	return mlx4_ib_ring_make(ring, place, entries * place->dev->hw->caps.cqe_size,
				 MLX4_IB_BLOCK_SIZES);
}

static void free_memory(struct mlx4_ib_cq *cq)
{
	mlx4_ib_record_free(&cq->record, mlx4_hw(cq->ib.device));
	mlx4_ib_ring_free(&cq->ring, mlx4_hw(cq->ib.device));
}

static int hand_over(struct mlx4_ib_cq *cq, const struct mlx4_ib_place *place, u32 entries,
		     bool timestamps)
{
	struct mlx4_ib_device *dev = place->dev;
	bool for_user = place->udata;
	/* With some firmware it is mlx4_core that initialises the ring, through this. */
	void *ring = for_user ? (void *)(unsigned long)place->ring : &cq->ring.buf;
	int err;

	cq->hw.event = hw_event;
	/* Any process can arm a CQ by its number, even before mlx4_core has set this. */
	cq->hw.comp = hw_completion;
	cq->hw.usage = for_user ? MLX4_RES_USAGE_USER_VERBS : MLX4_RES_USAGE_DRIVER;
	err = mlx4_cq_alloc(dev->hw, entries, &cq->ring.mtt, mlx4_ib_uar(dev, place->udata),
			    cq->record.db.dma, &cq->hw, dev->vectors[cq->ib.comp_vector], false,
			    timestamps, ring, for_user);
	return mlx4_ib_check(&dev->ib, VERB, err, "take the CQ");
}

/* The kernel's handlers run in the interrupt. A user's get mlx4_core's tasklet. */
static void open_for_polling(struct mlx4_ib_cq *cq, struct mlx4_ib_device *dev)
{
	cq->hw.comp = hw_completion;
	cq->hw.set_ci_db = &cq->record.db.db[RECORD_CONSUMER];
	cq->hw.arm_db = &cq->record.db.db[RECORD_ARM];

	guard(spinlock_irq)(&dev->cqs_lock);

	list_add(&cq->device_entry, &dev->cqs);
}

int mlx4_ib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct ib_udata *udata)
{
	struct mlx4_ib_place place = { to_mlx4_device(ibcq->device), VERB, udata };
	struct mlx4_ib_cq *cq = to_mlx4_cq(ibcq);
	struct mlx4_ib_create_cq request = {};
	u32 entries = entries_for(attr->cqe);
	int err;

	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->queues);
	INIT_LIST_HEAD(&cq->device_entry);
	INIT_WORK(&cq->wake, wake_consumer);
	cq->hw.tasklet_ctx.comp = hw_completion;
	ibcq->cqe = entries - 1;

	err = udata ? mlx4_ib_take_request(udata, VERB, &request, sizeof(request)) : 0;
	if (err)
		return err;
	place.ring = request.buf_addr;
	place.record = request.db_addr;

	err = make_ring(&cq->ring, &place, entries) ?:
	      mlx4_ib_record_make(&cq->record, &place, RECORD_WORDS) ?:
	      hand_over(cq, &place, entries, attr->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION);
	if (err) {
		free_memory(cq);
		return err;
	}

	if (!udata)
		open_for_polling(cq, place.dev);
	err = mlx4_ib_give_number(udata, VERB, cq->hw.cqn);
	if (err)
		mlx4_ib_destroy_cq(ibcq);
	return err;
}

void mlx4_ib_destroy_cq(struct ib_cq *ibcq)
{
	struct mlx4_ib_device *dev = to_mlx4_device(ibcq->device);
	struct mlx4_ib_cq *cq = to_mlx4_cq(ibcq);

	scoped_guard(spinlock_irq, &dev->cqs_lock)
		list_del(&cq->device_entry);
	disable_work_sync(&cq->wake);
	mlx4_cq_free(dev->hw, &cq->hw);
	free_memory(cq);
}

int mlx4_ib_modify_cq(struct ib_cq *ibcq, u16 count, u16 period_us)
{
	int err = mlx4_cq_modify(mlx4_hw(ibcq->device), &to_mlx4_cq(ibcq)->hw, count, period_us);

	return mlx4_ib_check(ibcq->device, "modify_cq", err, "set the moderation");
}

static int change_ring(struct mlx4_ib_cq *cq, struct mlx4_mtt mtt, u32 entries)
{
	int err = mlx4_cq_resize(mlx4_hw(cq->ib.device), &cq->hw, entries, &mtt);

	return mlx4_ib_check(cq->ib.device, "resize_cq", err, "move to the new ring");
}

/* The library moves the unread entries. */
static int resize_for_user(struct mlx4_ib_cq *cq, struct mlx4_ib_place *place, u32 entries)
{
	struct mlx4_ib_resize_cq request;
	int err = mlx4_ib_take_request(place->udata, place->verb, &request, sizeof(request));

	if (err)
		return err;

	place->ring = request.buf_addr;
	err = make_ring(&cq->spare, place, entries) ?: change_ring(cq, cq->spare.mtt, entries);
	if (err)
		return err;

	swap(cq->ring, cq->spare);
	WRITE_ONCE(cq->ib.cqe, entries - 1);
	return 0;
}

/* Polling goes on meanwhile, and changes rings itself if it gets to the marker first. */
static int resize_for_kernel(struct mlx4_ib_cq *cq, const struct mlx4_ib_place *place, u32 entries)
{
	struct mlx4_mtt mtt;
	u32 unread;
	int err;

	err = make_ring(&cq->spare, place, entries);
	if (err)
		return err;
	mtt = cq->spare.mtt;

	spin_lock_irq(&cq->lock);
	unread = mlx4_ib_cq_unread(cq);
	cq->awaits_marker = unread < entries;
	spin_unlock_irq(&cq->lock);
	if (unread >= entries)
		return ib_refuse(cq->ib.device, place->verb, -EINVAL,
				 "%u unread completions do not fit in %u", unread, entries - 1);

	err = change_ring(cq, mtt, entries);

	guard(spinlock_irq)(&cq->lock);

	if (!err && cq->awaits_marker)
		mlx4_ib_cq_move(cq);
	cq->awaits_marker = false;
	return err;
}

int mlx4_ib_resize_cq(struct ib_cq *ibcq, int cqe, struct ib_udata *udata)
{
	struct mlx4_ib_place place = { to_mlx4_device(ibcq->device), "resize_cq", udata };
	struct mlx4_ib_cq *cq = to_mlx4_cq(ibcq);
	u32 entries = entries_for(cqe);
	int err;

	lockdep_assert_held(&ibcq->resize_lock);

	if (entries == ibcq->cqe + 1)
		return 0;

	err = udata ? resize_for_user(cq, &place, entries) : resize_for_kernel(cq, &place, entries);
	mlx4_ib_ring_free(&cq->spare, place.dev->hw);
	return err;
}
