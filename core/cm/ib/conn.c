// SPDX-License-Identifier: GPL-2.0
/* The life of an id, and the work item that feeds it inputs and calls its handler. */
#include <linux/random.h>
#include <linux/wait_bit.h>

#include "cm.h"

/* How many handlers may be running, or asleep, at once. */
#define IBCM_MAX_WORKERS	32

static struct workqueue_struct *ibcm_wq;
static struct kmem_cache *ibcm_conn_cache;

static void ibcm_conn_free(struct kref *ref)
{
	struct ibcm_conn *conn = container_of(ref, struct ibcm_conn, ref);

	ibcm_device_put(conn->dev);
	mutex_destroy(&conn->lock);
	kmem_cache_free(ibcm_conn_cache, conn);
}

void ibcm_conn_put(struct ibcm_conn *conn)
{
	kref_put(&conn->ref, ibcm_conn_free);
}

/* Has the work item look for something to do. Any context; the caller keeps @conn allocated. */
void ibcm_conn_kick(struct ibcm_conn *conn)
{
	kref_get(&conn->ref);
	if (!queue_work(ibcm_wq, &conn->work))
		ibcm_conn_put(conn);
}

void ibcm_conn_notify(struct ibcm_conn *conn, enum ibcm_notice notice)
{
	set_bit(notice, &conn->notices);
	ibcm_conn_kick(conn);
}

static void ibcm_conn_timer(struct timer_list *timer)
{
	ibcm_conn_kick(container_of(timer, struct ibcm_conn, timer));
}

/* Takes over @rx. */
void ibcm_conn_enqueue_locked(struct ibcm_conn *conn, struct ibcm_rx *rx)
{
	lockdep_assert_held(&conn->lock);

	if (conn->inbox_len == IBCM_MAX_INBOX) {
		ibcm_count(rx->port, IBCM_RX_DROPS, rx->msg.type);
		ibcm_rx_free(rx);
		return;
	}
	list_add_tail(&rx->inbox, &conn->inbox);
	conn->inbox_len++;
	ibcm_conn_kick(conn);
}

static struct ibcm_rx *ibcm_dequeue_locked(struct ibcm_conn *conn)
{
	struct ibcm_rx *rx = list_first_entry_or_null(&conn->inbox, struct ibcm_rx, inbox);

	lockdep_assert_held(&conn->lock);
	if (rx) {
		list_del(&rx->inbox);
		conn->inbox_len--;
	}
	return rx;
}

static void ibcm_empty_inbox_locked(struct ibcm_conn *conn)
{
	while (conn->inbox_len)
		ibcm_rx_free(ibcm_dequeue_locked(conn));
}

static void ibcm_clear_paths_locked(struct ibcm_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	ibcm_path_clear(&conn->path);
	ibcm_path_clear(&conn->alt_path);
}

/* Takes an orphan as near to its end as it can go now. The caller has a reference of its own. */
static void ibcm_wind_down_locked(struct ibcm_conn *conn)
{
	struct ibcm_device *dev = conn->dev;

	lockdep_assert_held(&conn->lock);
	if (!conn->orphan || conn->retired)
		return;

	ibcm_step_locked(conn, IBCM_DESTROY, NULL);
	if (conn->id.state != IB_CM_IDLE)
		return;

	conn->retired = true;
	timer_shutdown_sync(&conn->timer);
	ibcm_empty_inbox_locked(conn);
	scoped_guard(mutex, &dev->lock) {
		ibcm_unclaim_locked(dev, &conn->own_id);
		ibcm_unclaim_locked(dev, &conn->name);
		ibcm_unclaim_locked(dev, &conn->peer_qp);
		list_del_init(&conn->dev_entry);
	}
	/* A running handler may be looking at the GID; the work item then does this. */
	if (!atomic_read(&conn->upcalls))
		ibcm_clear_paths_locked(conn);
	atomic_dec(&dev->orphans);
	ibcm_conn_put(conn);
}

/* Nobody wants @conn any more, because of the error @why or none. The caller has a reference. */
void ibcm_conn_disown(struct ibcm_conn *conn, int why)
{
	guard(mutex)(&conn->lock);
	if (conn->orphan)
		return;
	conn->orphan = true;

	ibcm_step_locked(conn, why == -ENOMEM ? IBCM_NO_ROOM : IBCM_DESTROY, NULL);
	if (atomic_inc_return(&conn->dev->orphans) > IBCM_MAX_ORPHANS) {
		/* The peer still gets its one DREQ, DREP or REJ. */
		ibcm_step_locked(conn, IBCM_DESTROY, NULL);
		ibcm_enter_locked(conn, IB_CM_IDLE);
	}
	ibcm_wind_down_locked(conn);
}

void ibcm_conn_end_upcall(struct ibcm_conn *conn)
{
	if (atomic_dec_and_test(&conn->upcalls))
		wake_up_var(&conn->upcalls);
}

static void ibcm_wait_for_upcalls(struct ibcm_conn *conn)
{
	wait_var_event(&conn->upcalls, !atomic_read_acquire(&conn->upcalls));
}

/* The device is going, and dev->gone keeps @conn from ever leaving IDLE again. */
void ibcm_conn_cut_off(struct ibcm_conn *conn)
{
	scoped_guard(mutex, &conn->lock) {
		ibcm_empty_inbox_locked(conn);
		ibcm_enter_locked(conn, IB_CM_IDLE);
		/* A request that waits for its turn has to find nothing at all to do. */
		WRITE_ONCE(conn->notices, 0);
		ibcm_wind_down_locked(conn);
	}
	ibcm_wait_for_upcalls(conn);
	scoped_guard(mutex, &conn->lock)
		ibcm_clear_paths_locked(conn);
}

static void ibcm_migrate_locked(struct ibcm_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	/* The old path stays held, since ib_cm_init_qp_attr() has lent out its GID. */
	if (conn->alt_path.valid) {
		swap(conn->path, conn->alt_path);
		conn->alt_path.valid = false;
	}
}

/* The next input that is no message, or %IBCM_INPUTS. */
static enum ibcm_input ibcm_next_input_locked(struct ibcm_conn *conn)
{
	if (test_and_clear_bit(IBCM_NOTICE_PATH_MIG, &conn->notices))
		ibcm_migrate_locked(conn);
	if (test_and_clear_bit(IBCM_NOTICE_COMM_EST, &conn->notices))
		return IBCM_COMM_EST;
	if (test_and_clear_bit(IBCM_NOTICE_STALE, &conn->notices))
		return IBCM_STALE;
	return ibcm_timed_out_locked(conn) ? IBCM_TIMEOUT : IBCM_INPUTS;
}

/* Drops conn->lock around the handler. */
static void ibcm_upcall_locked(struct ibcm_conn *conn, enum ib_cm_event_type type,
			       struct ibcm_rx *rx)
{
	struct ib_cm_event event = { .event = type };
	int err;

	ibcm_describe_event(&event, conn, rx);
	atomic_inc(&conn->upcalls);
	mutex_unlock(&conn->lock);

	err = conn->id.cm_handler(&conn->id, &event);
	if (err)
		ibcm_conn_disown(conn, err);

	mutex_lock(&conn->lock);
	if (conn->retired)
		ibcm_clear_paths_locked(conn);
	ibcm_conn_end_upcall(conn);
}

/* Deals with one input, handler and all. Returns false if there was none. */
bool ibcm_conn_run_once(struct ibcm_conn *conn)
{
	const struct ibcm_rule *rule;
	enum ibcm_input input;
	struct ibcm_rx *rx;

	guard(mutex)(&conn->lock);
	rx = ibcm_dequeue_locked(conn);
	if (rx) {
		rule = ibcm_accept_locked(conn, rx);
	} else {
		input = ibcm_next_input_locked(conn);
		if (input == IBCM_INPUTS)
			return false;
		rule = &ibcm_state(conn)->on[input];
		if (ibcm_step_locked(conn, input, NULL))
			rule = NULL;
	}

	if (rule && rule->event != IBCM_NO_EVENT && !conn->orphan)
		ibcm_upcall_locked(conn, rule->event, rx);
	if (rx)
		ibcm_rx_free(rx);
	ibcm_wind_down_locked(conn);
	return true;
}

static void ibcm_conn_work(struct work_struct *work)
{
	struct ibcm_conn *conn = container_of(work, struct ibcm_conn, work);
	bool is_request;

	scoped_guard(mutex, &conn->lock)
		is_request = conn->listener;

	if (!is_request || ibcm_present_request(conn)) {
		while (ibcm_conn_run_once(conn))
			cond_resched();
	}
	ibcm_conn_put(conn);
}

/* Returns an idle conn that has only its reference for being alive, or an ERR_PTR(). */
struct ibcm_conn *ibcm_conn_create(struct ibcm_device *dev)
{
	struct ibcm_key key = { .kind = IBCM_KEY_OWN_ID };
	struct ibcm_conn *conn;

	conn = kmem_cache_zalloc(ibcm_conn_cache, GFP_KERNEL);
	if (!conn)
		return ERR_PTR(-ENOMEM);
	conn->id.device = dev->ib;
	conn->dev = dev;
	kref_init(&conn->ref);
	INIT_WORK(&conn->work, ibcm_conn_work);
	timer_setup(&conn->timer, ibcm_conn_timer, 0);
	mutex_init(&conn->lock);
	INIT_LIST_HEAD(&conn->inbox);
	INIT_LIST_HEAD(&conn->requests);
	kref_get(&dev->ref);

	guard(mutex)(&dev->lock);
	if (dev->gone) {
		ibcm_conn_put(conn);
		return ERR_PTR(-ENODEV);
	}
	/* Random, so that neither a stranger nor a message from before a reboot hits it. */
	do {
		key.number = get_random_u32_above(0);
	} while (ibcm_claim_locked(conn, &conn->own_id, &key));
	conn->id.local_id = cpu_to_be32(key.number);
	list_add_tail(&conn->dev_entry, &dev->conns);
	return conn;
}

/**
 * ib_create_cm_id() - make an id, to listen, connect or look up a service with
 * @device: an InfiniBand or RoCE device
 * @cm_handler: gets its events
 * @context: the consumer's
 *
 * Return: the id or an ERR_PTR(); -ENODEV if the CM does not run on @device.
 */
struct ib_cm_id *ib_create_cm_id(struct ib_device *device, ib_cm_handler cm_handler,
				 void *context)
{
	struct ibcm_device *dev = ibcm_device_get(device);
	struct ibcm_conn *conn;

	if (!dev)
		return ERR_PTR(ib_refuse(device, "create_cm_id", -ENODEV, "no port runs the CM"));
	conn = ibcm_conn_create(dev);
	ibcm_device_put(dev);
	if (IS_ERR(conn))
		return ERR_CAST(conn);

	conn->id.cm_handler = cm_handler;
	conn->id.context = context;
	return &conn->id;
}
EXPORT_SYMBOL_GPL(ib_create_cm_id);

/**
 * ib_destroy_cm_id() - give up an id, in any state
 * @cm_id: the id
 *
 * The peer gets the REJ, DREQ or DREP that the state calls for. This waits for a
 * handler that is running, but never for the peer, and no handler runs afterwards.
 * Of a shared listener, all that is true only for the last share.
 */
void ib_destroy_cm_id(struct ib_cm_id *cm_id)
{
	struct ibcm_conn *conn = to_ibcm_conn(cm_id);

	might_sleep();
	if (!ibcm_drop_share(conn))
		return;

	kref_get(&conn->ref);
	ibcm_conn_disown(conn, 0);
	ibcm_wait_for_upcalls(conn);
	ibcm_conn_put(conn);
}
EXPORT_SYMBOL_GPL(ib_destroy_cm_id);

int __init ibcm_conns_init(void)
{
	ibcm_conn_cache = KMEM_CACHE(ibcm_conn, SLAB_ACCOUNT);
	if (!ibcm_conn_cache)
		return -ENOMEM;

	ibcm_wq = alloc_workqueue("ib_cm", WQ_UNBOUND, IBCM_MAX_WORKERS);
	if (!ibcm_wq) {
		kmem_cache_destroy(ibcm_conn_cache);
		return -ENOMEM;
	}
	return 0;
}

void ibcm_conns_exit(void)
{
	destroy_workqueue(ibcm_wq);
	kmem_cache_destroy(ibcm_conn_cache);
}
