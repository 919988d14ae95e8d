// SPDX-License-Identifier: GPL-2.0
/* All of this runs where the message or the request turns up, so none of it sleeps. */

#include "group.h"

void smc_rkeys_init(struct smc_rkeys *rkeys)
{
	INIT_LIST_HEAD(&rkeys->peers);
	INIT_LIST_HEAD(&rkeys->queue);
}

static struct smc_peer_rmb *find_peer(struct smc_link *link, u32 rkey)
{
	struct smc_peer_rmb *rmb;

	lockdep_assert_held(&link->group->lock);

	list_for_each_entry(rmb, &link->group->rkeys.peers, node)
		if (rmb->on[link->place].known && rmb->on[link->place].rkey == rkey)
			return rmb;
	return NULL;
}

static void note_key(struct smc_peer_rmb *rmb, const struct smc_link *link, u32 rkey, u64 addr)
{
	rmb->on[link->place] = (struct smc_remote) { .known = true, .rkey = rkey, .addr = addr };
}

/* One key may cover several buffers, so it takes the address too to name one. */
static struct smc_peer_rmb *name_peer(struct smc_link *link, u32 rkey, u64 addr, bool may_be_new)
{
	struct smc_rkeys *rkeys = &link->group->rkeys;
	struct smc_peer_rmb *rmb;

	lockdep_assert_held(&link->group->lock);

	list_for_each_entry(rmb, &rkeys->peers, node) {
		const struct smc_remote *remote = &rmb->on[link->place];

		if (remote->known && remote->rkey == rkey && remote->addr == addr)
			return rmb;
	}
	if (!may_be_new || rkeys->nr_peers == SMC_PEER_RMBS_MAX)
		return NULL;
	rmb = kzalloc(sizeof(*rmb), GFP_ATOMIC | __GFP_NOWARN);
	if (!rmb)
		return NULL;
	note_key(rmb, link, rkey, addr);
	list_add(&rmb->node, &rkeys->peers);
	rkeys->nr_peers++;
	return rmb;
}

static void delete_peer(struct smc_group *group, struct smc_peer_rmb *rmb)
{
	lockdep_assert_held(&group->lock);

	list_del(&rmb->node);
	group->rkeys.nr_peers--;
	WRITE_ONCE(rmb->deleted, true);
	if (!rmb->users)
		kfree(rmb);
}

/* The buffer that a handshake names, until smc_rkeys_put(); or NULL if it cannot be added. */
struct smc_peer_rmb *smc_rkeys_get(struct smc_link *link, const struct smc_rmbe *rmbe,
				   bool may_be_new)
{
	struct smc_peer_rmb *rmb;

	guard(spinlock_bh)(&link->group->lock);
	rmb = name_peer(link, rmbe->rkey, rmbe->addr, may_be_new);
	if (rmb)
		rmb->users++;
	return rmb;
}

void smc_rkeys_put(struct smc_group *group, struct smc_peer_rmb *rmb)
{
	guard(spinlock_bh)(&group->lock);
	if (!--rmb->users && rmb->deleted)
		kfree(rmb);
}

struct smc_remote smc_rkeys_remote(struct smc_link *link, const struct smc_peer_rmb *rmb)
{
	guard(spinlock_bh)(&link->group->lock);
	return rmb->on[link->place];
}

/* A new link takes the place of @link. Buffers that were known on that one alone are lost. */
void smc_rkeys_forget_place(struct smc_link *link)
{
	struct smc_peer_rmb *rmb, *next;

	lockdep_assert_held(&link->group->lock);

	list_for_each_entry_safe(rmb, next, &link->group->rkeys.peers, node) {
		bool known = false;

		rmb->on[link->place].known = false;
		for (int place = 0; place < SMC_LINK_PLACES; place++)
			known |= rmb->on[place].known;
		if (!known)
			delete_peer(link->group, rmb);
	}
}

/* A pair for an unknown buffer is no offence: its deletion may have overtaken it. */
void smc_rkeys_take_pairs(struct smc_link *base, struct smc_link *link, const struct smc_llc *llc)
{
	for (const struct smc_llc_pair *pair = llc->pairs; pair < llc->pairs + llc->count; pair++) {
		struct smc_peer_rmb *rmb;

		guard(spinlock_bh)(&link->group->lock);
		rmb = find_peer(base, be32_to_cpu(pair->known));
		if (rmb)
			note_key(rmb, link, be32_to_cpu(pair->rkey), be64_to_cpu(pair->addr));
	}
}

static bool take_confirmation(struct smc_link *link, const struct smc_llc *llc)
{
	struct smc_peer_rmb *rmb = name_peer(link, llc->keys[0].rkey, llc->keys[0].addr, true);

	for (unsigned int i = 1; rmb && i < llc->count; i++) {
		struct smc_link *other = smc_group_link(link->group, llc->keys[i].link_id);

		/* We may have closed that link already. */
		if (other && other != link)
			note_key(rmb, other, llc->keys[i].rkey, llc->keys[i].addr);
	}
	return rmb;
}

/* Returns what the reply has to say of unknown keys. */
static u8 take_deletion(struct smc_link *link, const struct smc_llc *llc)
{
	u8 unknown = 0;

	for (unsigned int i = 0; i < llc->count; i++) {
		struct smc_peer_rmb *rmb = find_peer(link, be32_to_cpu(llc->rkeys[i].rkey));

		if (rmb)
			delete_peer(link->group, rmb);
		else if (link->group->fabric.version == SMC_V1)
			unknown |= 0x80 >> i;
		else
			unknown++;
	}
	return unknown;
}

void smc_rkeys_take_request(struct smc_link *link, const struct smc_llc *llc)
{
	struct smc_llc reply = *llc;
	bool agreed;

	guard(spinlock_bh)(&link->group->lock);
	if (llc->type == SMC_LLC_CONFIRM_RKEY) {
		agreed = take_confirmation(link, llc);
	} else {
		reply.unknown = take_deletion(link, llc);
		agreed = !reply.unknown;
		if (link->group->fabric.version != SMC_V1)
			reply.rkeys = NULL;
	}
	reply.flags = SMC_LLC_REPLY | (agreed ? 0 : SMC_LLC_RKEY_REFUSED);
	smc_flows_send(link, &reply);
}

static struct smc_llc_key key_on(const struct smc_link *link, const struct smc_buf *rmb)
{
	return (struct smc_llc_key) { link->id, rmb->maps[link->place].rkey, SMC_BUF_ADDR };
}

/*
 * The peer may write on any link once it has the keys. On the link that carries
 * them the registration goes first; on the others, we wait for it to complete.
 */
static bool register_everywhere(struct smc_group *group, struct smc_buf *rmb, struct smc_llc *llc)
{
	struct smc_link *link;
	bool done = true;

	llc->keys[llc->count++] = key_on(group->primary, rmb);
	smc_for_each_link(link, group) {
		if (!smc_link_is_active(link))
			continue;
		if (rmb->rkey_state == SMC_RKEY_CONFIRMING)
			smc_link_register(link, rmb, false);
		if (link == group->primary)
			continue;
		llc->keys[llc->count++] = key_on(link, rmb);
		done &= !smc_link_is_registering(link);
	}
	return done;
}

static void next_request(struct smc_group *group)
{
	struct smc_llc llc = { .type = SMC_LLC_CONFIRM_RKEY };
	struct smc_rkeys *rkeys = &group->rkeys;
	struct smc_llc_rkey deleted;
	struct smc_buf *rmb;

	lockdep_assert_held(&group->lock);

	rmb = list_first_entry_or_null(&rkeys->queue, struct smc_buf, flow_node);
	if (!rmb || rkeys->request || rkeys->paused || !smc_link_is_active(group->primary) ||
	    !register_everywhere(group, rmb, &llc))
		return;

	if (rmb->rkey_state == SMC_RKEY_DELETING) {
		deleted.rkey = cpu_to_be32(llc.keys[0].rkey);
		llc.type = SMC_LLC_DELETE_RKEY;
		llc.count = 1;
		llc.rkeys = &deleted;
	}
	rkeys->request = llc.type;
	rkeys->sent_on = group->primary;
	rkeys->sent_at = jiffies;
	smc_flows_send(group->primary, &llc);
}

void smc_rkeys_continue(struct smc_group *group)
{
	guard(spinlock_bh)(&group->lock);
	next_request(group);
}

static void enqueue(struct smc_group *group, struct smc_buf *rmb, enum smc_rkey_state state)
{
	lockdep_assert_held(&group->lock);

	/* Checked under the lock, so that nothing is queued after smc_rkeys_close(). */
	if (smc_group_has_failed(group))
		return;
	rmb->rkey_state = state;
	if (list_empty(&rmb->flow_node))
		list_add_tail(&rmb->flow_node, &group->rkeys.queue);
	next_request(group);
}

/*
 * Returns the state of @rmb, whose change comes as an event about it. A refusal
 * is returned once. The first contact's buffer is confirmed along with the link.
 */
enum smc_rkey_state smc_rkeys_announce(struct smc_group *group, struct smc_buf *rmb)
{
	guard(spinlock_bh)(&group->lock);
	if (rmb->rkey_state == SMC_RKEY_REFUSED) {
		rmb->rkey_state = SMC_RKEY_UNKNOWN;
		return SMC_RKEY_REFUSED;
	}
	if (!READ_ONCE(group->confirmed))
		rmb->rkey_state = SMC_RKEY_CONFIRMED;
	else if (rmb->rkey_state == SMC_RKEY_UNKNOWN)
		enqueue(group, rmb, SMC_RKEY_CONFIRMING);
	return rmb->rkey_state;
}

/* Returns false if the peer does not know @rmb, which can then be freed at once. */
bool smc_rkeys_withdraw(struct smc_group *group, struct smc_buf *rmb)
{
	guard(spinlock_bh)(&group->lock);
	if (rmb->rkey_state == SMC_RKEY_UNKNOWN || rmb->rkey_state == SMC_RKEY_REFUSED)
		return false;
	enqueue(group, rmb, SMC_RKEY_DELETING);
	return true;
}

void smc_rkeys_take_reply(struct smc_link *link, const struct smc_llc *llc)
{
	struct smc_group *group = link->group;
	struct smc_rkeys *rkeys = &group->rkeys;
	struct smc_buf *rmb;

	guard(spinlock_bh)(&group->lock);
	rmb = list_first_entry_or_null(&rkeys->queue, struct smc_buf, flow_node);
	if (!rmb || llc->type != rkeys->request || link != rkeys->sent_on ||
	    (llc->type == SMC_LLC_CONFIRM_RKEY && llc->keys[0].rkey != key_on(link, rmb).rkey)) {
		smc_flows_violation(link);
		return;
	}

	/* A buffer that was retired while we waited keeps its place, to be deleted next. */
	if (llc->type == SMC_LLC_DELETE_RKEY) {
		list_del_init(&rmb->flow_node);
		rmb->rkey_state = SMC_RKEY_DELETED;
		rmb->deleted_at = jiffies;
	} else if (rmb->rkey_state == SMC_RKEY_CONFIRMING) {
		list_del_init(&rmb->flow_node);
		rmb->rkey_state = llc->flags & SMC_LLC_RKEY_REFUSED ? SMC_RKEY_REFUSED :
								      SMC_RKEY_CONFIRMED;
		smc_group_notify(group, rmb);
	}
	if (llc->type == SMC_LLC_DELETE_RKEY || rkeys->paused)
		smc_group_tend(group);
	rkeys->request = 0;
	next_request(group);
}

/* @link has stopped, and is not the primary any more. A request does no harm if repeated. */
void smc_rkeys_lose_link(struct smc_link *link)
{
	struct smc_rkeys *rkeys = &link->group->rkeys;

	guard(spinlock_bh)(&link->group->lock);
	if (rkeys->sent_on == link)
		rkeys->request = 0;
	next_request(link->group);
}

bool smc_rkeys_are_overdue(struct smc_link *link, unsigned long time)
{
	struct smc_rkeys *rkeys = &link->group->rkeys;

	guard(spinlock_bh)(&link->group->lock);
	return rkeys->request && rkeys->sent_on == link &&
	       time_is_before_jiffies(rkeys->sent_at + time);
}

/* Holds further requests back. Returns false, and tends the group later, if one is under way. */
bool smc_rkeys_pause(struct smc_group *group)
{
	guard(spinlock_bh)(&group->lock);
	group->rkeys.paused = true;
	return !group->rkeys.request;
}

void smc_rkeys_resume(struct smc_group *group)
{
	guard(spinlock_bh)(&group->lock);
	group->rkeys.paused = false;
	next_request(group);
}

/* One that waits to be deleted counts too, since the old link may be gone by its turn. */
static bool peer_knows(struct smc_group *group, const struct smc_buf *buf)
{
	guard(spinlock_bh)(&group->lock);
	return buf->rkey_state == SMC_RKEY_CONFIRMED || buf->rkey_state == SMC_RKEY_DELETING;
}

/* Requests are paused, here and below. Returns the count. */
unsigned int smc_rkeys_list_pairs(struct smc_link *base, struct smc_link *link,
				  struct smc_llc_pair pairs[SMC_LLC_MAX_PAIRS])
{
	struct smc_group *group = link->group;
	unsigned int count = 0;
	struct smc_buf *buf;

	lockdep_assert_held(&group->mutex);

	/* Those in use first, in case there are too many. */
	for (int in_use = 1; in_use >= 0; in_use--) {
		list_for_each_entry(buf, &group->pool.all, group_node) {
			if (list_empty(&buf->pool_node) != in_use || !peer_knows(group, buf) ||
			    count == SMC_LLC_MAX_PAIRS)
				continue;
			pairs[count++] = (struct smc_llc_pair) {
				.known = cpu_to_be32(key_on(base, buf).rkey),
				.rkey = cpu_to_be32(key_on(link, buf).rkey),
				.addr = cpu_to_be64(SMC_BUF_ADDR),
			};
		}
	}
	return count;
}

/* Returns 0 once all that the peer knows are posted; -EAGAIN until then; or -ENOLINK. */
int smc_rkeys_register(struct smc_link *link)
{
	struct smc_buf *buf;

	lockdep_assert_held(&link->group->mutex);

	list_for_each_entry(buf, &link->group->pool.all, group_node) {
		int ret = peer_knows(link->group, buf) ? smc_link_register(link, buf, true) : 0;

		if (ret)
			return ret;
	}
	return 0;
}

/* The links have stopped, and the pool is about to free its buffers. */
void smc_rkeys_close(struct smc_group *group)
{
	struct smc_peer_rmb *peer, *next_peer;
	struct smc_buf *rmb, *next;

	guard(spinlock_bh)(&group->lock);
	list_for_each_entry_safe(rmb, next, &group->rkeys.queue, flow_node)
		list_del_init(&rmb->flow_node);
	list_for_each_entry_safe(peer, next_peer, &group->rkeys.peers, node)
		delete_peer(group, peer);
}
