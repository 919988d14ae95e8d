// SPDX-License-Identifier: GPL-2.0
/*
 * The iWARP connection manager. The provider runs TCP and MPA, and rdma_cm keeps
 * the consumer's state. Between them, this gives each id its port, and carries
 * reports out from under the provider's locks. An id has room for all of its
 * events, so none can be lost.
 */
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/wait_bit.h>
#include <rdma/ib_refusal.h>

#include "frontend.h"
#include "mapper.h"
#include "port.h"

#define MAX_WAITING_REQUESTS	4096

/**
 * struct iwcm_id - all of an id
 * @pub: the provider's view
 * @ref: held by the owner, by the queued work item, and by a listener that offers it
 * @listens: it is a listener; constant
 * @kernel: see &struct iw_cm_setup; constant
 * @port: its TCP port, or NULL if it came to a listener's
 * @handler: its owner's. Only the one who runs it changes it.
 * @context: likewise
 * @work: delivers the events
 * @request: the first event of an id that came to a listener
 * @lock: guards the rest
 * @busy: somebody is delivering its events, or is yet to offer it
 * @runner: the task that is in its handler, or NULL
 * @destroyed: no more events are delivered
 * @due: bit N says that @events[N] awaits delivery
 * @events: its outcome and its end, which the provider reports once each
 * @requests: those that a listener has yet to offer, by @in_listener
 * @request_count: how many
 * @in_listener: under the listener's lock
 * @private_data: the peer's: of the request, or of the reply to ours
 */
struct iwcm_id {
	struct iw_cm_id pub;
	struct kref ref;
	bool listens;
	bool kernel;
	struct iwcm_port *port;
	iw_cm_handler *handler;
	void *context;
	struct work_struct work;
	struct iw_cm_event request;

	spinlock_t lock;	/* see above */
	bool busy;
	struct task_struct *runner;
	bool destroyed;
	unsigned long due;
	struct iw_cm_event events[IW_CM_CLOSED + 1];
	struct list_head requests;
	unsigned int request_count;
	struct list_head in_listener;
	u8 private_data[U8_MAX];
};

/* Storage clients reconnect to write back memory, so this has to work when there is none. */
static struct workqueue_struct *workqueue;

static struct iwcm_id *to_iwcm(const struct iw_cm_id *pub)
{
	return container_of(pub, struct iwcm_id, pub);
}

static const struct iw_cm_ops *ops_of(const struct iwcm_id *id)
{
	return id->pub.device->ops.iw_cm;
}

static void free_id(struct kref *ref)
{
	kfree(container_of(ref, struct iwcm_id, ref));
}

static void put_id(struct iwcm_id *id)
{
	kref_put(&id->ref, free_id);
}

static void kick(struct iwcm_id *id)
{
	lockdep_assert_held(&id->lock);
	if (id->busy || id->destroyed || (!id->due && !id->request_count))
		return;
	id->busy = true;
	kref_get(&id->ref);
	queue_work(workqueue, &id->work);
}

static void finish_delivery(struct iwcm_id *id)
{
	scoped_guard(spinlock, &id->lock) {
		id->busy = false;
		id->runner = NULL;
		kick(id);
	}
	/* Pairs with the barrier in wait_var_event(). */
	smp_mb();
	wake_up_var(&id->runner);
	put_id(id);
}

static struct iwcm_id *take_request(struct iwcm_id *listener)
{
	struct iwcm_id *id;

	lockdep_assert_held(&listener->lock);
	id = list_first_entry_or_null(&listener->requests, struct iwcm_id, in_listener);
	if (id) {
		list_del(&id->in_listener);
		listener->request_count--;
	}
	return id;
}

static void offer(struct iwcm_id *id)
{
	kref_get(&id->ref);
	scoped_guard(spinlock, &id->lock)
		id->runner = current;
	id->handler(&id->pub, id->context, &id->request);
	finish_delivery(id);
}

static void deliver(struct work_struct *work)
{
	struct iwcm_id *id = container_of(work, struct iwcm_id, work);
	const struct iw_cm_event *event = NULL;
	struct iwcm_id *request = NULL;

	scoped_guard(spinlock, &id->lock) {
		if (id->destroyed)
			break;
		id->runner = current;
		request = take_request(id);
		if (id->due) {
			event = &id->events[__ffs(id->due)];
			__clear_bit(event->type, &id->due);
		}
	}
	if (request)
		offer(request);
	if (event)
		id->handler(&id->pub, id->context, event);
	finish_delivery(id);
}

static struct iwcm_id *new_id(const struct iw_cm_setup *setup)
{
	struct iwcm_id *id = kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT);

	if (!id)
		return NULL;
	id->pub = setup->id;
	kref_init(&id->ref);
	id->kernel = setup->kernel;
	id->handler = setup->handler;
	id->context = setup->context;
	INIT_WORK(&id->work, deliver);
	spin_lock_init(&id->lock);
	INIT_LIST_HEAD(&id->requests);
	return id;
}

static struct iw_cm_id *abandon(struct iwcm_id *id, int err)
{
	iwcm_port_put(id->port);
	put_id(id);
	return ERR_PTR(err);
}

struct iw_cm_id *iw_cm_listen(const struct iw_cm_setup *setup)
{
	struct iwcm_id *id = new_id(setup);
	int err;

	if (!id)
		return ERR_PTR(-ENOMEM);
	id->listens = true;
	id->port = iwcm_port_for_listener(&id->pub);
	err = PTR_ERR_OR_ZERO(id->port) ?: ops_of(id)->listen(&id->pub);
	return err ? abandon(id, err) : &id->pub;
}
EXPORT_SYMBOL_NS_GPL(iw_cm_listen, IW_CM_PRIVATE);

struct iw_cm_id *iw_cm_connect(const struct iw_cm_setup *setup, u32 qp_num,
			       const struct iw_cm_terms *terms)
{
	struct iwcm_id *id = new_id(setup);
	int err;

	if (!id)
		return ERR_PTR(-ENOMEM);
	id->port = iwcm_port_for_client(&id->pub);
	if (IS_ERR(id->port))
		return abandon(id, PTR_ERR(id->port));

	iwcm_mapper_query(id->pub.net, &id->pub.local, &id->pub.remote);
	err = ops_of(id)->connect(&id->pub, qp_num, terms);
	return err ? abandon(id, err) : &id->pub;
}
EXPORT_SYMBOL_NS_GPL(iw_cm_connect, IW_CM_PRIVATE);

void iw_cm_adopt(struct iw_cm_id *pub, iw_cm_handler *handler, void *context)
{
	to_iwcm(pub)->handler = handler;
	to_iwcm(pub)->context = context;
}
EXPORT_SYMBOL_NS_GPL(iw_cm_adopt, IW_CM_PRIVATE);

static bool handler_is_done(struct iwcm_id *id)
{
	guard(spinlock)(&id->lock);
	return !id->runner || id->runner == current;
}

static void drop_requests(struct iwcm_id *listener)
{
	for (;;) {
		struct iwcm_id *id;

		scoped_guard(spinlock, &listener->lock)
			id = take_request(listener);
		if (!id)
			return;
		ops_of(id)->release(&id->pub);
		put_id(id);
	}
}

void iw_cm_destroy(struct iw_cm_id *pub)
{
	struct iwcm_id *id = to_iwcm(pub);

	scoped_guard(spinlock, &id->lock)
		id->destroyed = true;
	wait_var_event(&id->runner, handler_is_done(id));

	if (id->listens) {
		ops_of(id)->unlisten(pub);
		drop_requests(id);
	} else {
		ops_of(id)->release(pub);
	}
	iwcm_port_put(id->port);
	put_id(id);
}
EXPORT_SYMBOL_NS_GPL(iw_cm_destroy, IW_CM_PRIVATE);

/* A QP number is no secret, and whoever connects a QP can read and write through it. */
int iw_cm_check_qp(const struct iw_cm_id *pub, const struct ib_qp *qp)
{
	if (to_iwcm(pub)->kernel ? !qp->res.context : qp->res.pid == task_tgid(current))
		return 0;
	return ib_refuse(pub->device, "connect", -EINVAL, "QP %u belongs to somebody else",
			 qp->qp_num);
}
EXPORT_SYMBOL_GPL(iw_cm_check_qp);

static void keep_terms(struct iwcm_id *id, struct iw_cm_event *event,
		       const struct iw_cm_terms *terms)
{
	event->terms = *terms;
	/* Some consumers read the data whenever there is a pointer, whatever its length. */
	event->terms.private_data = NULL;
	if (terms->private_data_len)
		event->terms.private_data = memcpy(id->private_data, terms->private_data,
						   terms->private_data_len);
}

struct iw_cm_id *iw_cm_request(struct iw_cm_id *pub, const struct iw_cm_id *connection,
			       const struct iw_cm_terms *terms)
{
	struct iwcm_id *listener = to_iwcm(pub), *id;
	struct iw_cm_setup setup = {
		.id = *connection,
		.kernel = listener->kernel,
		.handler = listener->handler,
		.context = listener->context,
	};

	setup.id.device = pub->device;
	setup.id.net = pub->net;
	setup.id.tos = pub->tos;
	id = new_id(&setup);
	if (!id)
		return ERR_PTR(-ENOMEM);
	id->busy = true;
	id->request.type = IW_CM_REQUEST;
	keep_terms(id, &id->request, terms);

	guard(spinlock)(&listener->lock);
	if (listener->request_count == MAX_WAITING_REQUESTS) {
		put_id(id);
		return ERR_PTR(ib_refuse(pub->device, "connection request", -ENOBUFS,
					 "%u are waiting already", MAX_WAITING_REQUESTS));
	}
	list_add_tail(&id->in_listener, &listener->requests);
	listener->request_count++;
	kick(listener);
	return &id->pub;
}
EXPORT_SYMBOL_GPL(iw_cm_request);

static void report(struct iwcm_id *id, enum iw_cm_event_type type, int status,
		   const struct iw_cm_terms *terms)
{
	guard(spinlock)(&id->lock);
	id->events[type] = (struct iw_cm_event) { .type = type, .status = status };
	if (terms)
		keep_terms(id, &id->events[type], terms);
	__set_bit(type, &id->due);
	kick(id);
}

void iw_cm_outcome(struct iw_cm_id *id, int status, const struct iw_cm_terms *terms)
{
	report(to_iwcm(id), IW_CM_OUTCOME, status, terms);
}
EXPORT_SYMBOL_GPL(iw_cm_outcome);

void iw_cm_closed(struct iw_cm_id *id, int status)
{
	report(to_iwcm(id), IW_CM_CLOSED, status, NULL);
}
EXPORT_SYMBOL_GPL(iw_cm_closed);

static int __init iw_cm_init(void)
{
	workqueue = alloc_workqueue("iw_cm", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!workqueue)
		return -ENOMEM;
	iwcm_mapper_init();
	return 0;
}

/* Built in, this comes before rdma_cm. */
fs_initcall_sync(iw_cm_init);

static void __exit iw_cm_exit(void)
{
	iwcm_mapper_exit();
	destroy_workqueue(workqueue);
}
module_exit(iw_cm_exit);

MODULE_DESCRIPTION("iWARP connection manager");
MODULE_LICENSE("GPL");
MODULE_IMPORT_NS(IB_CORE_PRIVATE);
