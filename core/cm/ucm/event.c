// SPDX-License-Identifier: GPL-2.0
/* The event queue of a file. */
#include "core/user_attr.h"
#include "ucm.h"

static void conn_to_user(struct rdma_ucm_conn_param *user, const struct rdma_conn_param *param)
{
	user->qp_num = param->qp_num;
	user->srq = param->srq;
	user->flow_control = param->flow_control;
	user->initiator_depth = param->initiator_depth;
	user->responder_resources = param->responder_resources;
	user->rnr_retry_count = param->rnr_retry_count;
	user->retry_count = param->retry_count;
	user->private_data_len = param->private_data_len;
	if (param->private_data_len)
		memcpy(user->private_data, param->private_data, param->private_data_len);
}

static void ud_to_user(struct rdma_ucm_ud_param *user, const struct rdma_ud_param *param)
{
	user->qp_num = param->qp_num;
	user->qkey = param->qkey;
	ib_ah_attr_to_user(&user->ah_attr, &param->ah_attr);
	user->private_data_len = param->private_data_len;
	if (param->private_data_len)
		memcpy(user->private_data, param->private_data, param->private_data_len);
}

static struct ucm_event *make_event(struct ucm_id *id, const struct rdma_cm_id *cm,
				    const struct rdma_cm_event *news, gfp_t gfp)
{
	struct ucm_event *event = kzalloc(sizeof(*event), gfp);

	if (!event)
		return NULL;
	event->id = id;
	event->resp.uid = id->uid;
	event->resp.id = id->handle;
	event->resp.event = news->event;
	event->resp.status = news->status;
	event->resp.ece = news->ece;
	if (cm->qp_type == IB_QPT_UD)
		ud_to_user(&event->resp.param.ud, &news->param.ud);
	else
		conn_to_user(&event->resp.param.conn, &news->param.conn);
	return event;
}

/* From the id's handler, so its owner stays. */
static void enqueue(struct ucm_event *event)
{
	struct ucm_id *id = event->id;
	struct ucm_file *file = id->file;

	scoped_guard(spinlock, &file->lock) {
		list_add_tail(&event->in_file, &file->events);
		list_add_tail(&event->in_id, &id->events);
		WRITE_ONCE(id->unread, id->unread + 1);
		ucm_count_ids(file, !!event->request);
	}
	wake_up_interruptible_poll(&file->readers, EPOLLIN | EPOLLRDNORM);
}

/* -ENOMEM has the peer try again. */
static int handle_request(struct ucm_id *listener, struct rdma_cm_id *cm,
			  const struct rdma_cm_event *news)
{
	struct ucm_event *event;

	if (ucm_file_is_full(listener->file))
		return ib_refuse(NULL, "connection request", -ENOMEM,
				 "the listener's file is at the limit of %u ids", UCM_MAX_IDS);
	event = make_event(listener, cm, news, GFP_KERNEL_ACCOUNT);
	if (!event)
		return -ENOMEM;
	event->request = ucm_id_new();
	if (!event->request) {
		kfree(event);
		return -ENOMEM;
	}
	ucm_id_bind(event->request, cm);
	event->resp.id = event->request->handle;
	enqueue(event);
	return 0;
}

int ucm_handle_event(struct rdma_cm_id *cm, struct rdma_cm_event *news)
{
	struct ucm_id *id = cm->context;
	struct ucm_event *event;

	if (news->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return handle_request(id, cm, news);
	/* A request gets its name when it is accepted. If it ends before, accepting fails. */
	if (!id->uid)
		return 0;
	/* The only event that can repeat without the process asking for it. */
	if (news->event == RDMA_CM_EVENT_ADDR_CHANGE && READ_ONCE(id->unread) >= UCM_MAX_UNREAD)
		return 0;

	/* Nobody could be told of a failure, and the process would wait for ever. */
	event = make_event(id, cm, news, GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);
	if (news->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
	    news->event == RDMA_CM_EVENT_MULTICAST_ERROR) {
		event->group = (struct ucm_group *)news->param.ud.private_data;
		event->resp.uid = event->group->uid;
		event->resp.id = event->group->handle;
	}
	enqueue(event);
	return 0;
}

static void dequeue(struct ucm_event *event)
{
	lockdep_assert_held(&event->id->file->lock);
	list_del(&event->in_file);
	list_del(&event->in_id);
	WRITE_ONCE(event->id->unread, event->id->unread - 1);
	ucm_count_ids(event->id->file, -!!event->request);
}

/* Drops what a group that has been left still has in the queue. */
void ucm_drop_group_events(struct ucm_group *group)
{
	struct ucm_event *event, *next;
	struct ucm_id *id = group->id;

	lockdep_assert_held(&id->lock);
	guard(spinlock)(&id->file->lock);
	list_for_each_entry_safe(event, next, &id->events, in_id) {
		if (event->group == group) {
			dequeue(event);
			kfree(event);
		}
	}
}

/* For an id that is destroyed and has no owner. The requests that nobody saw are rejected. */
void ucm_free_events(struct ucm_id *id)
{
	struct ucm_event *event, *next;

	list_for_each_entry_safe(event, next, &id->events, in_id) {
		if (event->request)
			ucm_id_discard(event->request);
		kfree(event);
	}
}

/* The event comes with a hold on its request. Its other pointers are no longer valid. */
static struct ucm_event *take_event(struct ucm_file *file)
{
	struct ucm_event *event;

	guard(spinlock)(&file->lock);
	event = list_first_entry_or_null(&file->events, struct ucm_event, in_file);
	if (!event)
		return NULL;
	dequeue(event);
	event->id->reported++;
	if (event->group)
		event->group->reported++;
	if (event->request)
		ucm_id_give_to(ucm_id_get(event->request), file);
	return event;
}

int ucm_get_event(struct ucm_call *call)
{
	struct ucm_file *file = call->file;
	struct ucm_event *event;

	while (!(event = take_event(file))) {
		if (call->nonblock)
			return -EAGAIN;
		if (wait_event_interruptible(file->readers, !list_empty_careful(&file->events)))
			return -ERESTARTSYS;
	}

	if (event->request) {
		rcm_user_request_read(event->request->cm);
		ucm_id_put(event->request);
	}
	memcpy(&call->out.event, &event->resp, sizeof(event->resp));
	kfree(event);
	return 0;
}
