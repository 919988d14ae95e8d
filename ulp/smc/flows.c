// SPDX-License-Identifier: GPL-2.0
/*
 * Tests, keys and goodbyes are answered in the CQ's handler. Messages that add
 * or delete a link wait in the inbox for the group's work item.
 *
 * Only the server deletes a link: the client's DELETE LINK is a notice, which
 * the server answers with its own. A Linux peer drops either while it is busy
 * with another, so both are repeated.
 */

#include "group.h"
#include "stats.h"
#include "sysctl.h"

#define REPLY_TIME	(15 * HZ)
#define NOTICES		3
#define NOTICE_TIME	(2 * HZ)

/* For all but a long ADD LINK. If this fails the link does, and so the exchange is seen to. */
void smc_flows_send(struct smc_link *link, const struct smc_llc *llc)
{
	u8 version = link->group->fabric.version;
	u8 wire[SMC_MSG_LEN + sizeof(union ib_gid)];

	if (!WARN_ON_ONCE(smc_llc_length(llc, version) > sizeof(wire)))
		smc_link_send_llc(link, wire, smc_llc_build(llc, version, wire));
}

void smc_flows_violation(struct smc_link *link)
{
	smc_stat_inc(link->group->net, SMC_STAT_BAD_LLC);
	smc_link_fail(link, SMC_FAULT_VIOLATION);
}

/* The server's request, or the client's reply. Registrations must go before it. */
void smc_flows_confirm_link(struct smc_link *link)
{
	const struct smc_group *group = link->group;
	struct smc_llc llc = {
		.type = SMC_LLC_CONFIRM_LINK,
		.flags = SMC_LLC_NO_EYE_CATCHER | (group->role == SMC_CLIENT ? SMC_LLC_REPLY : 0),
		.link_id = link->id,
		.end = link->local,
		.link_uid = smc_link_uid(link),
		.max_links = group->terms.max_links,
		.max_conns = group->terms.release ? group->terms.max_conns : 0,
	};

	smc_flows_send(link, &llc);
}

/* Whether @llc confirms @link. A client learns the id of its first link from it. */
bool smc_flows_confirms(const struct smc_link *link, const struct smc_llc *llc)
{
	return llc->type == SMC_LLC_CONFIRM_LINK && llc->end.qpn == link->peer.qpn &&
	       llc->link_id && (!link->id || llc->link_id == link->id);
}

void smc_flows_activate(struct smc_link *link, const struct smc_llc *confirmation)
{
	lockdep_assert_held(&link->group->mutex);

	guard(spinlock_bh)(&link->group->lock);
	link->id = confirmation->link_id;
	link->peer_uid = confirmation->link_uid;
	WRITE_ONCE(link->state, SMC_LINK_ACTIVE);
}

void smc_flows_registered(struct smc_link *link)
{
	if (READ_ONCE(link->state) == SMC_LINK_ACTIVE)
		smc_rkeys_continue(link->group);
	else
		smc_group_tend(link->group);
}

void smc_flows_test_link(struct smc_link *link)
{
	struct smc_llc llc = { .type = SMC_LLC_TEST_LINK };

	guard(spinlock_bh)(&link->group->lock);
	if (link->testing || !smc_link_is_active(link))
		return;
	link->testing = true;
	link->test_sent_at = jiffies;
	smc_flows_send(link, &llc);
}

static void take_test(struct smc_link *link, struct smc_llc *llc)
{
	if (llc->flags & SMC_LLC_REPLY) {
		guard(spinlock_bh)(&link->group->lock);
		link->testing = false;
	} else {
		llc->flags = SMC_LLC_REPLY;
		smc_flows_send(link, llc);
	}
}

void smc_flows_delete_group(struct smc_link *link, u32 reason)
{
	struct smc_llc llc = {
		.type = SMC_LLC_DELETE_LINK,
		.flags = SMC_LLC_DELETE_ALL | SMC_LLC_DELETE_ORDERLY,
		.reason = reason,
	};

	smc_flows_send(link, &llc);
}

/* @link is closed. Tells the peer, unless it is a server that told us. */
void smc_flows_delete_link(struct smc_link *link, unsigned long delay)
{
	lockdep_assert_held(&link->group->mutex);

	if (link->group->role == SMC_CLIENT && atomic_read(&link->fault) == SMC_FAULT_PEER_LEFT)
		return;
	link->notices_left = NOTICES + 1;
	link->notice_at = jiffies + delay;
}

/* The last of notices_left is the wait for an answer. */
static void send_notice(struct smc_link *link)
{
	struct smc_llc llc = {
		.type = SMC_LLC_DELETE_LINK,
		.flags = SMC_LLC_DELETE_ORDERLY,
		.link_id = link->id,
		.reason = SMC_LLC_LOST_PATH,
	};

	if (!link->notices_left || time_is_after_jiffies(link->notice_at) || !--link->notices_left)
		return;
	if (atomic_read(&link->fault) == SMC_FAULT_REPLACED)
		llc.reason = SMC_LLC_NOT_NEEDED;
	else if (atomic_read(&link->fault) == SMC_FAULT_VIOLATION)
		llc.reason = SMC_LLC_VIOLATION;
	link->notice_at = jiffies + NOTICE_TIME;
	smc_flows_send(link->group->primary, &llc);
}

static struct smc_link *noticed_link(struct smc_group *group, u8 id)
{
	struct smc_link *link;

	smc_for_each_link(link, group)
		if (link->notices_left && link->id == id)
			return link;
	return NULL;
}

static void take_deletion(struct smc_link *via, const struct smc_llc *llc)
{
	struct smc_group *group = via->group;
	struct smc_link *noticed = noticed_link(group, llc->link_id);
	struct smc_link *link = smc_group_link(group, llc->link_id);
	bool is_answer = group->role == SMC_CLIENT || llc->flags & SMC_LLC_REPLY;
	struct smc_llc reply = {
		.type = SMC_LLC_DELETE_LINK,
		.flags = SMC_LLC_REPLY | (llc->flags & SMC_LLC_DELETE_ORDERLY),
		.link_id = llc->link_id,
		.reason = link || noticed ? 0 : SMC_LLC_UNKNOWN_LINK,
	};

	if (noticed && is_answer)
		noticed->notices_left = 0;
	if (llc->flags & SMC_LLC_REPLY)
		return;

	/* Whatever we thought of the link, the server's word leaves us nothing to tell it. */
	if (link && group->role == SMC_CLIENT)
		atomic_set(&link->fault, SMC_FAULT_PEER_LEFT);
	else if (link)
		smc_link_fail(link, SMC_FAULT_PEER_LEFT);
	if (group->role == SMC_CLIENT || reply.reason)
		smc_flows_send(via, &reply);
}

static void post_letter(struct smc_link *link, const u8 *wire, size_t len)
{
	struct smc_group *group = link->group;
	struct smc_letter *letter;

	guard(spinlock_bh)(&group->lock);
	if (group->inbox.count == SMC_INBOX_MAX) {
		smc_flows_violation(link);
		return;
	}
	letter = kmalloc(struct_size(letter, wire, len), GFP_ATOMIC | __GFP_NOWARN);
	if (!letter) {
		smc_link_fail(link, SMC_FAULT_TRANSPORT);
		return;
	}
	letter->link = link;
	memcpy(letter->wire, wire, len);
	smc_llc_parse(letter->wire, len, group->fabric.version, &letter->llc);
	list_add_tail(&letter->node, &group->inbox.letters);
	group->inbox.count++;

	/* Until it has confirmed the first link, the inbox is the handshake's. */
	smc_group_tend(group);
	if (!READ_ONCE(group->confirmed))
		smc_group_notify(group, NULL);
}

/* Returns NULL, or a letter for the caller to free. */
struct smc_letter *smc_flows_next_letter(struct smc_group *group)
{
	struct smc_letter *letter;

	guard(spinlock_bh)(&group->lock);
	letter = list_first_entry_or_null(&group->inbox.letters, struct smc_letter, node);
	if (letter) {
		list_del(&letter->node);
		group->inbox.count--;
	}
	return letter;
}

void smc_flows_drop_letters(struct smc_link *link)
{
	struct smc_inbox *inbox = &link->group->inbox;
	struct smc_letter *letter, *next;

	guard(spinlock_bh)(&link->group->lock);
	list_for_each_entry_safe(letter, next, &inbox->letters, node) {
		if (letter->link == link) {
			list_del(&letter->node);
			inbox->count--;
			kfree(letter);
		}
	}
}

/* A boxful at most, so that a peer cannot keep the work item from its other duties. */
void smc_flows_read_letters(struct smc_group *group)
{
	lockdep_assert_held(&group->mutex);

	for (int i = 0; i < SMC_INBOX_MAX; i++) {
		struct smc_letter *letter __free(kfree) = smc_flows_next_letter(group);

		if (!letter)
			break;
		if (letter->llc.type == SMC_LLC_DELETE_LINK)
			take_deletion(letter->link, &letter->llc);
		else
			smc_adding_take(no_free_ptr(letter));
	}
}

void smc_flows_receive(struct smc_link *link, const u8 *wire, size_t len)
{
	struct smc_group *group = link->group;
	struct smc_llc llc;

	if (smc_llc_parse(wire, len, group->fabric.version, &llc) ||
	    !smc_llc_may_receive(&llc, group->role)) {
		smc_flows_violation(link);
		return;
	}

	switch (llc.type) {
	case SMC_LLC_IGNORABLE:
		break;
	case SMC_LLC_TEST_LINK:
		take_test(link, &llc);
		break;
	case SMC_LLC_CONFIRM_RKEY:
	case SMC_LLC_DELETE_RKEY:
		if (llc.flags & SMC_LLC_REPLY)
			smc_rkeys_take_reply(link, &llc);
		else
			smc_rkeys_take_request(link, &llc);
		break;
	case SMC_LLC_DELETE_LINK:
		if (llc.flags & SMC_LLC_DELETE_ALL) {
			WRITE_ONCE(group->peer_left, true);
			smc_group_fail(group, SMC_FAULT_PEER_LEFT);
			break;
		}
		fallthrough;
	default:
		post_letter(link, wire, len);
	}
}

static bool test_is_overdue(struct smc_link *link)
{
	guard(spinlock_bh)(&link->group->lock);
	return link->testing && time_is_before_jiffies(link->test_sent_at + REPLY_TIME);
}

/* Called every few seconds at least. Returns whether a deletion is under way. */
bool smc_flows_watch(struct smc_group *group)
{
	unsigned long silence = smc_sysctl_testlink_time(group->net);
	struct smc_link *link;
	bool deleting = false;

	lockdep_assert_held(&group->mutex);

	smc_for_each_link(link, group) {
		send_notice(link);
		deleting |= link->notices_left;
		if (!smc_link_is_active(link))
			continue;
		if (test_is_overdue(link) || smc_rkeys_are_overdue(link, REPLY_TIME) ||
		    smc_link_is_stuck(link, REPLY_TIME))
			smc_link_fail(link, SMC_FAULT_SILENCE);
		else if (silence && time_is_before_jiffies(READ_ONCE(link->heard_at) + silence))
			smc_flows_test_link(link);
	}
	return deleting;
}
