// SPDX-License-Identifier: GPL-2.0

#include "group.h"

#define SILENCE_BEFORE_TEST	(30 * HZ)
#define REPLY_TIME		(15 * HZ)

static void send_llc(struct smc_link *link, const struct smc_llc *llc, struct smc_buf *to_register)
{
	struct smc_send send = { .signaled = true, .buf = to_register };

	smc_llc_build(llc, send.msg);
	/* If this fails the group does, and whoever waits for a reply hears of that. */
	smc_link_send(link, &send);
}

void smc_flows_init(struct smc_flows *flows)
{
	spin_lock_init(&flows->lock);
	INIT_LIST_HEAD(&flows->rkey_queue);
}

/* The link has stopped, and the pool is about to free its buffers. */
void smc_flows_close(struct smc_group *group)
{
	struct smc_buf *rmb, *next;

	guard(spinlock_bh)(&group->flows.lock);
	list_for_each_entry_safe(rmb, next, &group->flows.rkey_queue, flow_node)
		list_del_init(&rmb->flow_node);
}

/* The server's request, or the client's reply. It confirms the first buffer's key too. */
void smc_flows_confirm_link(struct smc_group *group, struct smc_buf *first_rmb)
{
	struct smc_link *link = &group->link;
	struct smc_llc llc = {
		.type = SMC_LLC_CONFIRM_LINK,
		.flags = SMC_LLC_NO_EYE_CATCHER,
		.link_id = link->id,
		.end = link->local,
		.link_uid = link->local.qpn << BITS_PER_BYTE | link->id,
		/* Before release 1, the smallest maximum is two. */
		.max_links = group->terms.release ? group->terms.max_links : 2,
		.max_conns = group->terms.release ? group->terms.max_conns : 0,
	};

	if (group->role == SMC_CLIENT)
		llc.flags |= SMC_LLC_REPLY;

	guard(spinlock_bh)(&group->flows.lock);
	first_rmb->rkey_state = SMC_RKEY_CONFIRMED;
	send_llc(link, &llc, first_rmb);
}

bool smc_flows_link_confirmation(struct smc_group *group, struct smc_llc *llc)
{
	guard(spinlock_bh)(&group->flows.lock);
	*llc = group->flows.confirmation;
	return group->flows.has_confirmation;
}

static void take_confirmation(struct smc_group *group, const struct smc_llc *llc)
{
	scoped_guard(spinlock_bh, &group->flows.lock) {
		if (group->flows.has_confirmation)
			return;
		group->flows.confirmation = *llc;
		group->flows.has_confirmation = true;
	}
	smc_group_notify(group, NULL);
}

/*
 * A client of release 0 holds its first connection back until the server has
 * offered a second link. It rejects this offer, which has no queue pair or MTU.
 */
void smc_flows_offer_no_link(struct smc_group *group)
{
	struct smc_link *link = &group->link;
	struct smc_llc llc = {
		.type = SMC_LLC_ADD_LINK,
		.link_id = link->id + 1,
		.end.gid = link->local.gid,
	};

	memcpy(llc.end.mac, link->local.mac, ETH_ALEN);
	send_llc(link, &llc, NULL);
}

void smc_flows_delete_group(struct smc_group *group, u32 reason)
{
	struct smc_llc llc = {
		.type = SMC_LLC_DELETE_LINK,
		.flags = SMC_LLC_DELETE_ALL | SMC_LLC_DELETE_ORDERLY,
		.reason = reason,
	};

	send_llc(&group->link, &llc, NULL);
}

static void next_rkey_request(struct smc_group *group)
{
	struct smc_flows *flows = &group->flows;
	struct smc_llc llc = { .addr = SMC_BUF_ADDR };
	struct smc_buf *rmb;
	bool confirm;

	lockdep_assert_held(&flows->lock);

	rmb = list_first_entry_or_null(&flows->rkey_queue, struct smc_buf, flow_node);
	if (!rmb || flows->rkey_request)
		return;

	confirm = rmb->rkey_state == SMC_RKEY_CONFIRMING;
	llc.type = confirm ? SMC_LLC_CONFIRM_RKEY : SMC_LLC_DELETE_RKEY;
	llc.rkey = rmb->rkey;
	flows->rkey_request = llc.type;
	flows->rkey_sent_at = jiffies;
	send_llc(&group->link, &llc, confirm ? rmb : NULL);
}

static void queue_rkey(struct smc_group *group, struct smc_buf *rmb, enum smc_rkey_state state)
{
	lockdep_assert_held(&group->flows.lock);

	/* Checked under the lock, so that nothing is queued after smc_flows_close(). */
	if (smc_group_has_failed(group))
		return;
	rmb->rkey_state = state;
	if (list_empty(&rmb->flow_node))
		list_add_tail(&rmb->flow_node, &group->flows.rkey_queue);
	next_rkey_request(group);
}

/* Unless the peer knows @rmb already. Its answer comes as an event for @rmb. */
void smc_flows_confirm_rkey(struct smc_group *group, struct smc_buf *rmb)
{
	guard(spinlock_bh)(&group->flows.lock);
	if (rmb->rkey_state == SMC_RKEY_UNKNOWN || rmb->rkey_state == SMC_RKEY_REFUSED)
		queue_rkey(group, rmb, SMC_RKEY_CONFIRMING);
}

void smc_flows_delete_rkey(struct smc_group *group, struct smc_buf *rmb)
{
	guard(spinlock_bh)(&group->flows.lock);
	queue_rkey(group, rmb, SMC_RKEY_DELETING);
}

enum smc_rkey_state smc_flows_rkey_state(struct smc_group *group, const struct smc_buf *rmb)
{
	guard(spinlock_bh)(&group->flows.lock);
	return rmb->rkey_state;
}

static void take_rkey_reply(struct smc_group *group, const struct smc_llc *llc)
{
	struct smc_flows *flows = &group->flows;
	struct smc_buf *rmb;

	guard(spinlock_bh)(&flows->lock);
	rmb = list_first_entry_or_null(&flows->rkey_queue, struct smc_buf, flow_node);
	if (!rmb || llc->type != flows->rkey_request ||
	    (llc->type == SMC_LLC_CONFIRM_RKEY && llc->rkey != rmb->rkey)) {
		smc_group_fail(group, SMC_FAULT_VIOLATION);
		return;
	}

	/* A buffer that was retired while we waited keeps its place, to be deleted next. */
	if (llc->type == SMC_LLC_DELETE_RKEY) {
		list_del_init(&rmb->flow_node);
		rmb->rkey_state = SMC_RKEY_DELETED;
		smc_group_tend(group);
	} else if (rmb->rkey_state == SMC_RKEY_CONFIRMING) {
		list_del_init(&rmb->flow_node);
		rmb->rkey_state = llc->flags & SMC_LLC_RKEY_REFUSED ? SMC_RKEY_REFUSED :
								      SMC_RKEY_CONFIRMED;
		smc_group_notify(group, rmb);
	}
	flows->rkey_request = 0;
	next_rkey_request(group);
}

void smc_flows_test_link(struct smc_group *group)
{
	struct smc_llc llc = { .type = SMC_LLC_TEST_LINK };

	guard(spinlock_bh)(&group->flows.lock);
	if (group->flows.testing || !smc_group_is_active(group))
		return;
	group->flows.testing = true;
	group->flows.test_sent_at = jiffies;
	send_llc(&group->link, &llc, NULL);
}

static bool reply_is_overdue(struct smc_flows *flows)
{
	guard(spinlock_bh)(&flows->lock);
	return (flows->testing && time_is_before_jiffies(flows->test_sent_at + REPLY_TIME)) ||
	       (flows->rkey_request && time_is_before_jiffies(flows->rkey_sent_at + REPLY_TIME));
}

/* Called every few seconds. */
void smc_flows_watch(struct smc_group *group)
{
	if (reply_is_overdue(&group->flows) || smc_link_is_stuck(&group->link, REPLY_TIME))
		smc_group_fail(group, SMC_FAULT_SILENCE);
	else if (time_is_before_jiffies(READ_ONCE(group->link.heard_at) + SILENCE_BEFORE_TEST))
		smc_flows_test_link(group);
}

void smc_flows_receive(struct smc_link *link, const u8 *wire, size_t len)
{
	struct smc_group *group = link->group;
	struct smc_llc llc, answer;

	if (smc_llc_parse(wire, len, &llc)) {
		smc_group_fail(group, SMC_FAULT_VIOLATION);
		return;
	}

	switch (smc_llc_judge(&llc, group->role, READ_ONCE(link->id), &answer)) {
	case SMC_LLC_IS_VIOLATION:
		smc_group_fail(group, SMC_FAULT_VIOLATION);
		break;
	case SMC_LLC_IS_IGNORED:
		break;
	case SMC_LLC_IS_ANSWERED:
		send_llc(link, &answer, NULL);
		break;
	case SMC_LLC_IS_LINK_CONFIRMATION:
		take_confirmation(group, &llc);
		break;
	case SMC_LLC_IS_TEST_REPLY:
		scoped_guard(spinlock_bh, &group->flows.lock)
			group->flows.testing = false;
		break;
	case SMC_LLC_IS_RKEY_REPLY:
		take_rkey_reply(group, &llc);
		break;
	case SMC_LLC_IS_GOODBYE:
		WRITE_ONCE(group->flows.peer_left, true);
		smc_group_fail(group, SMC_FAULT_PEER_LEFT);
		break;
	}
}
