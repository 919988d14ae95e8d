// SPDX-License-Identifier: GPL-2.0
/**
 * DOC: Adding a link
 *
 * ::
 *
 *	server                                          client
 *	------                                          ------
 *	            <-- REQUEST LINK, if it likes ---
 *	QUIET       --- ADD LINK ------------------->   QUIET
 *	REPLY       <-- reply -----------------------
 *	KEYS        <-- continuations, version 1 --->   KEYS
 *	REGISTER                                        REGISTER
 *	            and on the new link:
 *	            --- CONFIRM LINK --------------->   CONFIRM
 *	CONFIRM     <-- reply -----------------------
 *
 * Each side lists its buffers' keys on the new link, so neither changes its
 * keys meanwhile. A client may reject the offer; after that, either side gives
 * up by failing the new link, which is then deleted like any other.
 *
 * A new link is to share as few ports as it can with the one that carries the
 * exchange. A side that has a port to spare keeps trying, less and less often.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "group.h"
#include "stats.h"

#define STEP_TIME	(4 * HZ)
/* Handshakes that need a new key wait for this, and a misplaced cable makes it run out. */
#define CONFIRM_TIME	(2 * HZ)
/* A Linux server waits 5 s, and it is for the server to give up. */
#define CLIENT_TIME	(6 * HZ)
#define BACKOFF_MIN	HZ
#define BACKOFF_EAGER	(8 * HZ)	/* beyond this, the group's usual tick will do */
#define BACKOFF_MAX	(256 * HZ)

static void enter_step(struct smc_group *group, enum smc_adding_step step)
{
	unsigned long time = step == SMC_ADDING_CONFIRM ? CONFIRM_TIME : STEP_TIME;

	group->adding.step = step;
	group->adding.deadline = jiffies + (group->role == SMC_CLIENT ? CLIENT_TIME : time);
}

static void back_off(struct smc_adding *adding)
{
	adding->retry_at = jiffies + adding->backoff;
	adding->backoff = min(2 * adding->backoff, BACKOFF_MAX);
}

/* Something has changed, so that another link may be possible. */
void smc_adding_prompt(struct smc_group *group, unsigned long delay, bool invited)
{
	/* The server has seen the same, as a rule, and needs no asking. */
	unsigned long at = jiffies + delay + (group->role == SMC_CLIENT ? BACKOFF_MIN : 0);
	struct smc_adding *adding = &group->adding;

	lockdep_assert_held(&group->mutex);

	/* A run of changes must not put it off for good. */
	if (time_before(at, adding->retry_at))
		adding->retry_at = at;
	adding->backoff = BACKOFF_MIN;
	adding->invited |= invited;
}

void smc_adding_close(struct smc_group *group)
{
	struct smc_adding *adding = &group->adding;

	kfree(adding->letter);
	kfree(adding->pairs);
	adding->letter = NULL;
	adding->pairs = NULL;
	adding->link = NULL;
	adding->base = NULL;
	adding->step = SMC_ADDING_IDLE;
}

/* Until it has an offer or this, a Linux client that has asked does nothing else. */
static void refuse_wish(struct smc_group *group)
{
	struct smc_llc refusal = { .type = SMC_LLC_REQUEST_LINK, .flags = SMC_LLC_REPLY };

	if (group->adding.owes_answer)
		smc_flows_send(group->primary, &refusal);
	group->adding.owes_answer = false;
}

static void finish(struct smc_group *group)
{
	refuse_wish(group);
	smc_adding_close(group);
	smc_rkeys_resume(group);
}

/* For a link of which the peer keeps nothing. */
static void discard_link(struct smc_adding *adding)
{
	if (!adding->link)
		return;
	smc_link_stop(adding->link);
	smc_flows_drop_letters(adding->link);
	smc_link_close(adding->link);
	adding->link = NULL;
}

static void give_up(struct smc_group *group, enum smc_fault fault)
{
	if (group->adding.link)
		smc_link_fail(group->adding.link, fault);
	finish(group);
}

/* @link is about to be closed. */
void smc_adding_lose_link(struct smc_link *link)
{
	struct smc_adding *adding = &link->group->adding;

	if (link == adding->link || link == adding->base)
		give_up(link->group, SMC_FAULT_TRANSPORT);
}

/* A closed link keeps its names for a while, so the place that was closed last is taken last. */
static struct smc_link *free_place(struct smc_group *group)
{
	struct smc_link *link, *best = NULL;

	smc_for_each_link(link, group) {
		if (link->state != SMC_LINK_UNUSED)
			continue;
		if (!link->id)
			return link;
		if (!best || time_before(link->heard_at, best->heard_at))
			best = link;
	}
	return best;
}

/* Takes over @path. On failure there may be a link to discard. */
static int open_link(struct smc_group *group, u8 id, struct smc_path *path)
{
	struct smc_adding *adding = &group->adding;
	int ret;

	adding->pairs = kmalloc_array(SMC_LLC_MAX_PAIRS, sizeof(*adding->pairs), GFP_KERNEL);
	adding->link = adding->pairs ? free_place(group) : NULL;
	if (!adding->link) {
		smc_path_put(path);
		return -ENOMEM;
	}
	smc_link_claim(adding->link, id, path);
	ret = smc_link_open(adding->link) ?: smc_pool_map(adding->link);
	if (ret)
		return ret;
	adding->nr_pairs = smc_rkeys_list_pairs(adding->base, adding->link, adding->pairs);
	adding->pairs_sent = 0;
	return 0;
}

/* The server's offer, or the client's acceptance. */
static int send_add_link(struct smc_group *group, bool routed)
{
	struct smc_adding *adding = &group->adding;
	u8 version = group->fabric.version;
	struct smc_llc llc = {
		.type = SMC_LLC_ADD_LINK,
		.flags = group->role == SMC_CLIENT ? SMC_LLC_REPLY : 0,
		.little_endian = group->peer_little_endian,
		.link_id = adding->link->id,
		.end = adding->link->local,
		.routed = routed,
		.count = adding->nr_pairs,
		.pairs = adding->pairs,
	};
	u8 *wire __free(kfree) = kmalloc(smc_llc_length(&llc, version), GFP_KERNEL);

	if (!wire)
		return -ENOMEM;
	return smc_link_send_llc(adding->base, wire, smc_llc_build(&llc, version, wire));
}

static void send_more_keys(struct smc_group *group)
{
	struct smc_adding *adding = &group->adding;
	unsigned int left = adding->nr_pairs - adding->pairs_sent;
	struct smc_llc llc = {
		.type = SMC_LLC_ADD_LINK_MORE,
		.flags = group->role == SMC_CLIENT ? SMC_LLC_REPLY : 0,
		.link_id = adding->link->id,
		.count = min(left, SMC_LLC_MORE_PAIRS),
		.pairs = adding->pairs + adding->pairs_sent,
	};

	llc.pairs_left = left - llc.count;
	adding->pairs_sent += llc.count;
	smc_flows_send(adding->base, &llc);
}

/* They go to and fro until neither side has any left, which must be within the step's time. */
static void take_more_keys(struct smc_group *group, const struct smc_llc *llc)
{
	struct smc_adding *adding = &group->adding;

	smc_rkeys_take_pairs(adding->base, adding->link, llc);
	if (group->role == SMC_CLIENT)
		send_more_keys(group);
	if (!llc->pairs_left && adding->pairs_sent == adding->nr_pairs)
		enter_step(group, SMC_ADDING_REGISTER);
	else if (group->role == SMC_SERVER)
		send_more_keys(group);
}

/* The new link is connected, and @llc is the peer's ADD LINK. */
static void exchange_keys(struct smc_group *group, const struct smc_llc *llc)
{
	if (group->fabric.version != SMC_V1) {
		smc_rkeys_take_pairs(group->adding.base, group->adding.link, llc);
		enter_step(group, SMC_ADDING_REGISTER);
		return;
	}
	enter_step(group, SMC_ADDING_KEYS);
	if (group->role == SMC_SERVER)
		send_more_keys(group);
}

/* How many ends of the group have two ports in use. */
static int diversity(const struct smc_group *group)
{
	switch (smc_group_type(group)) {
	case SMC_GROUP_SYMMETRIC:
		return 2;
	case SMC_GROUP_ASYMMETRIC_PEER:
	case SMC_GROUP_ASYMMETRIC_LOCAL:
		return 1;
	default:
		return 0;
	}
}

static bool improves(struct smc_group *group, const struct smc_path *path,
		     const struct smc_endpoint *peer)
{
	const struct smc_link *base = group->adding.base;

	return !smc_path_same_port(path, &base->path) + !smc_link_leads_to(base, peer) >
	       diversity(group);
}

static bool may_grow(const struct smc_group *group)
{
	return group->terms.max_links > 1 && smc_group_type(group) != SMC_GROUP_SYMMETRIC;
}

/* Within one host, the port at the other end of @base is no alternative. */
static bool get_other_port(const struct smc_link *base, const union ib_gid *peer,
			   struct smc_path *path)
{
	if (smc_path_get_other(base->group->net, &base->path, peer, path) &&
	    !memcmp(&path->gid->gid, &base->peer.gid, sizeof(base->peer.gid)))
		smc_path_put(path);
	return path->dev;
}

/* Whether we are the side that could make the group better. Takes a path if so. */
static bool get_spare_port(struct smc_group *group, struct smc_path *path)
{
	return may_grow(group) && smc_group_type(group) != SMC_GROUP_ASYMMETRIC_PEER &&
	       get_other_port(group->primary, NULL, path);
}

static u8 next_link_id(struct smc_group *group)
{
	struct smc_adding *adding = &group->adding;

	do
		adding->last_id++;
	while (!adding->last_id || smc_group_link(group, adding->last_id));
	return adding->last_id;
}

static void offer_link(struct smc_group *group)
{
	struct smc_adding *adding = &group->adding;
	struct smc_path path;

	if (!get_other_port(adding->base, NULL, &path)) {
		if (diversity(group)) {
			finish(group);
			return;
		}
		smc_path_copy(&path, &adding->base->path);
	}
	if (open_link(group, next_link_id(group), &path) ||
	    send_add_link(group, group->peer.routed)) {
		discard_link(adding);
		finish(group);
		return;
	}
	adding->owes_answer = false;
	enter_step(group, SMC_ADDING_REPLY);
}

/* An impossible ADD LINK costs the new link alone. */
static bool check_add_link(struct smc_group *group, const struct smc_llc *llc)
{
	if (llc->link_id && smc_endpoint_is_possible(&llc->end))
		return true;
	smc_stat_inc(group->net, SMC_STAT_BAD_LLC);
	return false;
}

static void take_reply(struct smc_group *group, const struct smc_llc *llc)
{
	struct smc_link *link = group->adding.link;
	struct smc_hop hop;

	if (llc->flags & SMC_LLC_ADD_REJECTED) {
		discard_link(&group->adding);
		finish(group);
	} else if (!check_add_link(group, llc)) {
		give_up(group, SMC_FAULT_VIOLATION);
	} else if (!improves(group, &link->path, &llc->end)) {
		give_up(group, SMC_FAULT_REPLACED);
	} else if (!smc_path_reaches(group->net, &link->path, &llc->end.gid, &hop)) {
		give_up(group, SMC_FAULT_UNREACHABLE);
	} else if (smc_link_connect(link, &llc->end, &hop)) {
		give_up(group, SMC_FAULT_TRANSPORT);
	} else {
		exchange_keys(group, llc);
	}
}

/* Another port if one reaches the server's, or else the one in use. */
static bool path_for_offer(struct smc_group *group, const struct smc_endpoint *peer,
			   struct smc_path *path, struct smc_hop *hop)
{
	if (!get_other_port(group->adding.base, &peer->gid, path) ||
	    !smc_path_reaches(group->net, path, &peer->gid, hop)) {
		smc_path_put(path);
		smc_path_copy(path, &group->adding.base->path);
	}
	if (improves(group, path, peer) && smc_path_reaches(group->net, path, &peer->gid, hop))
		return true;
	smc_path_put(path);
	return false;
}

static void answer_offer(struct smc_group *group)
{
	struct smc_adding *adding = &group->adding;
	struct smc_letter *letter __free(kfree) = no_free_ptr(adding->letter);
	struct smc_llc *offer = &letter->llc;
	struct smc_path path;
	struct smc_hop hop;

	if (check_add_link(group, offer) && may_grow(group) &&
	    !smc_group_link(group, offer->link_id) &&
	    path_for_offer(group, &offer->end, &path, &hop) &&
	    !open_link(group, offer->link_id, &path) &&
	    !smc_link_connect(adding->link, &offer->end, &hop) &&
	    !send_add_link(group, hop.routed)) {
		exchange_keys(group, offer);
		return;
	}
	discard_link(adding);
	offer->flags = SMC_LLC_REPLY | SMC_LLC_ADD_REJECTED;
	smc_flows_send(adding->base, offer);
	finish(group);
}

static void ask_for_link(struct smc_group *group, const struct smc_path *path)
{
	const union ib_gid gids[] = { group->primary->local.gid, path->gid->gid };
	struct smc_llc llc = {
		.type = SMC_LLC_REQUEST_LINK,
		.count = ARRAY_SIZE(gids),
		.gids = (const void *)gids,
	};

	if (group->fabric.version == SMC_V1) {
		llc = (struct smc_llc) { .type = SMC_LLC_ADD_LINK, .end.gid = path->gid->gid };
		memcpy(llc.end.mac, path->mac, ETH_ALEN);
	}
	smc_flows_send(group->primary, &llc);
}

static void complete_link(struct smc_group *group, const struct smc_llc *confirmation)
{
	struct smc_adding *adding = &group->adding;
	struct smc_link *link = adding->link, *other;

	smc_flows_activate(link, confirmation);
	WRITE_ONCE(group->redundant, true);
	pr_info_ratelimited("link %u with %pI6c is added, on %s port %u\n", link->id,
			    &link->peer.gid, link->path.dev->ib->name, link->path.port);

	if (group->role == SMC_CLIENT) {
		smc_flows_confirm_link(link);
	} else {
		smc_for_each_link(other, group)
			if (smc_link_is_active(other) && other != link && other != adding->base)
				smc_link_fail(other, SMC_FAULT_REPLACED);
	}
	finish(group);
}

static void begin(struct smc_group *group, struct smc_link *base)
{
	group->adding.base = base;
	group->adding.invited = false;
	back_off(&group->adding);
	enter_step(group, SMC_ADDING_QUIET);
}

static void take_wish(struct smc_group *group, const struct smc_llc *llc)
{
	struct smc_adding *adding = &group->adding;

	adding->owes_answer |= llc->type == SMC_LLC_REQUEST_LINK;
	adding->invited = true;
	adding->retry_at = jiffies;
}

static bool is_awaited(const struct smc_adding *adding, const struct smc_letter *letter)
{
	if (!adding->link || letter->llc.link_id != adding->link->id ||
	    smc_link_has_failed(adding->link))
		return false;
	return letter->link == (letter->llc.type == SMC_LLC_CONFIRM_LINK ? adding->link :
									   adding->base);
}

/* Takes over @letter. What belongs to an exchange that we have given up is dropped. */
void smc_adding_take(struct smc_letter *letter)
{
	struct smc_group *group = letter->link->group;
	struct smc_adding *adding = &group->adding;
	const struct smc_llc *llc = &letter->llc;
	bool is_request = !(llc->flags & SMC_LLC_REPLY);

	lockdep_assert_held(&group->mutex);

	if (is_request && llc->type == SMC_LLC_ADD_LINK && group->role == SMC_CLIENT) {
		if (adding->step != SMC_ADDING_IDLE)
			give_up(group, SMC_FAULT_PEER_LEFT);
		begin(group, letter->link);
		adding->letter = letter;
		return;
	}

	if (is_request && group->role == SMC_SERVER) {
		take_wish(group, llc);
	} else if (llc->type == SMC_LLC_CONFIRM_LINK) {
		if (smc_link_has_failed(letter->link)) {
			/* Too late. */
		} else if (!is_awaited(adding, letter) || adding->letter ||
			   !smc_flows_confirms(adding->link, llc) ||
			   (group->role == SMC_SERVER && adding->step != SMC_ADDING_CONFIRM)) {
			smc_flows_violation(letter->link);
		} else if (group->role == SMC_SERVER) {
			complete_link(group, llc);
		} else {
			adding->letter = letter;
			return;
		}
	} else if (is_awaited(adding, letter)) {
		if (llc->type == SMC_LLC_ADD_LINK && adding->step == SMC_ADDING_REPLY)
			take_reply(group, llc);
		else if (llc->type == SMC_LLC_ADD_LINK_MORE && adding->step == SMC_ADDING_KEYS)
			take_more_keys(group, llc);
		else if (llc->flags & SMC_LLC_ADD_REJECTED)
			give_up(group, SMC_FAULT_PEER_LEFT);
	}
	kfree(letter);
}

static void consider(struct smc_group *group)
{
	struct smc_adding *adding = &group->adding;
	struct smc_path path = {};
	bool spare = get_spare_port(group, &path);

	if (group->role == SMC_SERVER && may_grow(group) && (spare || adding->invited)) {
		begin(group, group->primary);
	} else {
		if (spare)
			ask_for_link(group, &path);
		adding->invited = false;
		back_off(adding);
		finish(group);
	}
	smc_path_put(&path);
}

/* Takes the exchange as far as it goes. Returns whether it needs to be run again soon. */
bool smc_adding_run(struct smc_group *group, bool deleting)
{
	struct smc_adding *adding = &group->adding;

	lockdep_assert_held(&group->mutex);

	if (deleting)
		refuse_wish(group);
	else if (adding->step == SMC_ADDING_IDLE && time_is_before_eq_jiffies(adding->retry_at))
		consider(group);

	if (adding->step == SMC_ADDING_QUIET && smc_rkeys_pause(group)) {
		if (group->role == SMC_SERVER)
			offer_link(group);
		else
			answer_offer(group);
	}
	if (adding->step == SMC_ADDING_REGISTER && !smc_rkeys_register(adding->link)) {
		if (group->role == SMC_SERVER)
			smc_flows_confirm_link(adding->link);
		enter_step(group, SMC_ADDING_CONFIRM);
	}
	if (adding->step == SMC_ADDING_CONFIRM && adding->letter)
		complete_link(group, &adding->letter->llc);

	if (adding->step != SMC_ADDING_IDLE && time_is_before_jiffies(adding->deadline))
		give_up(group, SMC_FAULT_SILENCE);
	return adding->step != SMC_ADDING_IDLE ||
	       (may_grow(group) && adding->backoff <= BACKOFF_EAGER);
}
