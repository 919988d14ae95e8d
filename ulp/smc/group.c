// SPDX-License-Identifier: GPL-2.0

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <net/ipv6.h>

#include "conn.h"
#include "group.h"
#include "stats.h"

#define TICK		(5 * HZ)
#define BUSY_TICK	(HZ / 4)
#define GOODBYE_TIME	(3 * HZ / 2)
#define GOODBYE_TICK	(HZ / 50)
#define QUIET_TIME	(HZ / 4)
#define FIRST_LINK_ID	1
#define GROUP_ID_MAX	0xffffff	/* a link's id goes beside it in 32 bits */

/* The server decides which group a connection joins, so it is the one to let go first. */
static const unsigned long idle_time[] = {
	[SMC_SERVER] = 600 * HZ,
	[SMC_CLIENT] = 630 * HZ,
};

static const struct {
	const char *text;
	u32 goodbye;		/* the reason in our DELETE LINK, or 0 to send none */
} faults[] = {
	[SMC_FAULT_IDLE]	  = { "it was idle", SMC_LLC_PROGRAM },
	[SMC_FAULT_FIRST_CONTACT] = { "its first handshake failed", 0 },
	[SMC_FAULT_OUT_OF_SYNC]	  = { "the peer does not know it", 0 },
	[SMC_FAULT_PEER_LEFT]	  = { "the peer deleted it", SMC_LLC_PROGRAM },
	[SMC_FAULT_VIOLATION]	  = { "the peer broke the protocol", SMC_LLC_VIOLATION },
	[SMC_FAULT_SILENCE]	  = { "the peer does not reply", SMC_LLC_LOST_PATH },
	[SMC_FAULT_TRANSPORT]	  = { "its queue pair failed", 0 },
	[SMC_FAULT_UNREACHABLE]	  = { "no route leads to the peer's port", 0 },
	[SMC_FAULT_PORT]	  = { "its port is down or has lost its address", 0 },
	[SMC_FAULT_REPLACED]	  = { "it is not needed", SMC_LLC_PROGRAM },
	[SMC_FAULT_DEVICE]	  = { "its device is gone", SMC_LLC_LOST_PATH },
	[SMC_FAULT_SHUTDOWN]	  = { "the module or the namespace is going", SMC_LLC_OPERATOR },
};

const char *smc_fault_text(enum smc_fault fault)
{
	return faults[fault].text;
}

/* Held for a walk of the table, and never while a group is set up or torn down. */
static DEFINE_MUTEX(smc_groups_mutex);
static DEFINE_XARRAY_ALLOC1(smc_groups);
static u32 next_group_id;
static DECLARE_WAIT_QUEUE_HEAD(smc_groups_gone);

static void group_release(struct kref *ref)
{
	struct smc_group *group = container_of(ref, struct smc_group, ref);
	struct smc_link *link;

	smc_for_each_link(link, group)
		smc_flows_drop_letters(link);
	xa_destroy(&group->conns);
	mutex_destroy(&group->mutex);
	kvfree(group);
}

enum smc_group_type smc_group_type(const struct smc_group *group)
{
	enum smc_group_type type = SMC_GROUP_NONE;
	const struct smc_link *a, *b;

	smc_for_each_link(a, group) {
		if (!smc_link_is_active(a))
			continue;
		type = max(type, SMC_GROUP_SINGLE);
		for (b = group->links; b < a; b++) {
			if (!smc_link_is_active(b))
				continue;
			if (smc_path_same_port(&a->path, &b->path))
				type = SMC_GROUP_ASYMMETRIC_LOCAL;
			else if (smc_link_leads_to(a, &b->peer))
				type = SMC_GROUP_ASYMMETRIC_PEER;
			else
				return SMC_GROUP_SYMMETRIC;
		}
	}
	return type;
}

/* Returns the link that is open under @id, or NULL. */
struct smc_link *smc_group_link(struct smc_group *group, u8 id)
{
	struct smc_link *link;

	smc_for_each_link(link, group)
		if (link->state != SMC_LINK_UNUSED && link->id == id)
			return link;
	return NULL;
}

/* Returns the link to the queue pair @peer, which may be closed by now; or NULL. */
struct smc_link *smc_group_link_to(struct smc_group *group, const struct smc_endpoint *peer)
{
	struct smc_link *link, *found = NULL;

	smc_for_each_link(link, group)
		if (peer->qpn && link->peer.qpn == peer->qpn && smc_link_leads_to(link, peer) &&
		    (!found || link->state != SMC_LINK_UNUSED))
			found = link;
	return found;
}

/* Wakes the handshakes that wait for buffer @about, or all of them. */
void smc_group_notify(struct smc_group *group, struct smc_buf *about)
{
	__wake_up(&group->events, TASK_NORMAL, 0, about);
}

void smc_group_tend(struct smc_group *group)
{
	mod_delayed_work(smc_group_wq, &group->work, 0);
}

/* The first fault counts. */
void smc_group_fail(struct smc_group *group, enum smc_fault fault)
{
	if (atomic_cmpxchg(&group->fault, SMC_FAULT_NONE, fault) == SMC_FAULT_NONE)
		smc_group_tend(group);
}

unsigned long smc_group_heard_at(const struct smc_group *group)
{
	unsigned long latest = READ_ONCE(READ_ONCE(group->primary)->heard_at);
	const struct smc_link *link;

	smc_for_each_link(link, group)
		if (smc_link_is_active(link) && time_after(READ_ONCE(link->heard_at), latest))
			latest = READ_ONCE(link->heard_at);
	return latest;
}

static bool peer_has_finished(struct smc_group *group)
{
	return READ_ONCE(group->peer_left) &&
	       time_is_before_jiffies(smc_group_heard_at(group) + QUIET_TIME);
}

/*
 * A Linux peer answers with an abort for each connection and a goodbye of its
 * own. On software RoCE it would retry those for good, so our queue pair stays
 * a little longer to acknowledge them.
 */
static bool is_parting(struct smc_group *group, enum smc_fault fault)
{
	if (!faults[fault].goodbye || !READ_ONCE(group->confirmed))
		return false;
	if (fault == SMC_FAULT_PEER_LEFT)
		return time_is_after_jiffies(group->ended_at + QUIET_TIME) &&
		       !smc_link_is_idle(group->primary);
	return time_is_after_jiffies(group->ended_at + GOODBYE_TIME) && !peer_has_finished(group);
}

static void announce_end(struct smc_group *group, enum smc_fault fault)
{
	group->ended_at = jiffies ?: 1;
	smc_group_notify(group, NULL);
	if (!READ_ONCE(group->confirmed))
		return;
	if (fault != SMC_FAULT_IDLE)
		pr_info_ratelimited("link group with %pI6c ends: %s\n", &group->primary->peer.gid,
				    faults[fault].text);
	if (faults[fault].goodbye)
		smc_flows_delete_group(group->primary, faults[fault].goodbye);
}

static void close_links(struct smc_group *group)
{
	struct smc_link *link;
	struct smc_conn *conn;
	unsigned long token;

	guard(mutex)(&group->mutex);
	group->closed = true;
	smc_for_each_link(link, group)
		smc_link_stop(link);
	xa_for_each(&group->conns, token, conn)
		smc_channel_lose_link(conn);
	smc_adding_close(group);
	smc_rkeys_close(group);
	smc_pool_close(group);
	smc_for_each_link(link, group)
		smc_link_close(link);
}

static void tear_down(struct smc_group *group)
{
	enum smc_fault fault = atomic_read(&group->fault);

	if (!group->ended_at)
		announce_end(group, fault);
	if (is_parting(group, fault)) {
		queue_delayed_work(smc_group_wq, &group->work, GOODBYE_TICK);
		return;
	}

	disable_delayed_work(&group->work);
	close_links(group);

	scoped_guard(mutex, &smc_groups_mutex)
		xa_erase(&smc_groups, group->id);
	wake_up_all(&smc_groups_gone);
	kref_put(&group->ref, group_release);
}

/* Returns whether something is under way that needs a timer. */
static bool run_flows(struct smc_group *group)
{
	bool deleting, busy;

	guard(mutex)(&group->mutex);
	/* Letters first: one of them may confirm the link that saves the group. */
	if (group->confirmed)
		smc_flows_read_letters(group);
	if (test_and_clear_bit(0, &group->ports_changed))
		smc_failover_review_ports(group);
	smc_failover_run(group);
	if (!smc_group_is_active(group))
		return false;

	deleting = smc_flows_watch(group);
	busy = smc_adding_run(group, deleting);
	busy |= smc_failover_watch(group);
	smc_pool_trim(group);
	return busy || deleting;
}

static void group_work(struct work_struct *work)
{
	struct smc_group *group = container_of(work, struct smc_group, work.work);

	if (smc_group_has_failed(group)) {
		tear_down(group);
		return;
	}

	if (!READ_ONCE(group->members)) {
		guard(mutex)(&smc_groups_mutex);
		if (!group->members &&
		    time_is_before_jiffies(group->idle_since + idle_time[group->role]))
			smc_group_fail(group, SMC_FAULT_IDLE);
	}
	queue_delayed_work(smc_group_wq, &group->work,
			   run_flows(group) ? BUSY_TICK : round_jiffies_relative(TICK));
}

/* Returns 0; -ENOLINK if the link that a server names has gone; or -ENOENT. */
static int check_links(struct smc_group *group, const struct smc_group_request *request)
{
	const struct smc_path *path = request->path;
	struct smc_link *link;

	guard(spinlock_bh)(&group->lock);
	if (group->role == SMC_CLIENT) {
		link = smc_group_link_to(group, &request->peer);
		return !link ? -ENOENT : smc_link_is_active(link) ? 0 : -ENOLINK;
	}
	smc_for_each_link(link, group)
		if (link->state != SMC_LINK_UNUSED && !smc_link_has_failed(link) &&
		    smc_link_leads_to(link, &request->peer) &&
		    smc_path_same_port(&link->path, path) &&
		    !memcmp(&link->local.gid, &path->gid->gid, sizeof(link->local.gid)))
			return 0;
	return -ENOENT;
}

static bool suits(const struct smc_group *group, const struct smc_group_request *request)
{
	const struct smc_fabric *fabric = &request->path->fabric;

	lockdep_assert_held(&smc_groups_mutex);

	return group->net == request->net && group->role == request->role &&
	       !memcmp(&group->key, &request->key, sizeof(group->key)) &&
	       group->fabric.version == fabric->version && group->fabric.vlan == fabric->vlan &&
	       !smc_group_has_failed(group) &&
	       (request->may_await || smc_group_is_active(group)) &&
	       (group->role == SMC_CLIENT || group->members < group->terms.max_conns);
}

static struct smc_group *find(const struct smc_group_request *request)
{
	struct smc_group *group;
	int error = -ENOENT;
	unsigned long id;

	xa_for_each(&smc_groups, id, group) {
		int ret = suits(group, request) ? check_links(group, request) : -ENOENT;

		if (!ret)
			return group;
		if (ret == -ENOLINK)
			error = ret;
	}
	return ERR_PTR(error);
}

static bool is_within_limits(const struct smc_group_request *request)
{
	unsigned int in_net = 0, of_client = 0;
	struct smc_group *group;
	unsigned long id;

	lockdep_assert_held(&smc_groups_mutex);

	xa_for_each(&smc_groups, id, group) {
		if (group->net != request->net)
			continue;
		in_net++;
		of_client += request->role == SMC_SERVER && group->role == SMC_SERVER &&
			     ipv6_addr_equal(&group->key.client_addr, &request->key.client_addr);
	}
	return in_net < SMC_GROUPS_MAX && of_client < SMC_GROUPS_PER_CLIENT;
}

static struct smc_group *create(const struct smc_group_request *request)
{
	struct smc_group *group;
	struct smc_link *link;

	lockdep_assert_held(&smc_groups_mutex);

	/* Either we see the loss here, or smc_groups_review_ports() sees the group. */
	if (READ_ONCE(request->path->dev->lost))
		return ERR_PTR(-ENODEV);
	if (!is_within_limits(request))
		return ERR_PTR(-EDQUOT);
	group = kvzalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return ERR_PTR(-ENOMEM);
	if (xa_alloc_cyclic(&smc_groups, &group->id, group, XA_LIMIT(1, GROUP_ID_MAX),
			    &next_group_id, GFP_KERNEL) < 0) {
		kvfree(group);
		return ERR_PTR(-ENOMEM);
	}

	kref_init(&group->ref);
	group->net = request->net;
	group->role = request->role;
	group->key = request->key;
	group->fabric = request->path->fabric;
	group->terms = request->terms;
	init_waitqueue_head(&group->events);
	INIT_DELAYED_WORK(&group->work, group_work);
	mutex_init(&group->mutex);
	xa_init_flags(&group->conns, XA_FLAGS_ALLOC1);
	smc_pool_init(&group->pool);
	group->adding.retry_at = jiffies + TICK;
	group->failover.watch_at = jiffies;
	spin_lock_init(&group->lock);
	smc_rkeys_init(&group->rkeys);
	INIT_LIST_HEAD(&group->inbox.letters);
	smc_for_each_link(link, group)
		smc_link_init(link, group);

	group->primary = group->links;
	smc_link_claim(group->primary, group->role == SMC_SERVER ? FIRST_LINK_ID : 0,
		       request->path);
	group->primary->peer = request->peer;
	queue_delayed_work(smc_group_wq, &group->work, TICK);
	return group;
}

static int open_first_link(struct smc_group *group)
{
	guard(mutex)(&group->mutex);
	return group->closed ? -ENODEV : smc_link_open(group->primary);
}

/**
 * smc_group_join() - Take a place in a link group
 * @request: which group, and whether to make one
 * @created: set if the group is new, which makes the caller its first contact
 *
 * Return: the group, until smc_group_leave(). If none may be made, -ENOENT, or
 * -ENOLINK if the server has named a link that is gone. Otherwise -EDQUOT if
 * there are too many groups, or the reason why the link could not be opened.
 */
struct smc_group *smc_group_join(const struct smc_group_request *request, bool *created)
{
	struct smc_group *group;
	int ret;

	scoped_guard(mutex, &smc_groups_mutex) {
		group = request->may_share ? find(request) : ERR_PTR(-ENOENT);
		*created = IS_ERR(group) && request->may_create;
		if (*created)
			group = create(request);
		if (IS_ERR(group))
			return group;
		WRITE_ONCE(group->members, group->members + 1);
		kref_get(&group->ref);
	}

	ret = *created ? open_first_link(group) : 0;
	if (ret) {
		smc_group_fail(group, SMC_FAULT_FIRST_CONTACT);
		smc_group_leave(group);
		return ERR_PTR(ret);
	}
	return group;
}

void smc_group_leave(struct smc_group *group)
{
	scoped_guard(mutex, &smc_groups_mutex) {
		WRITE_ONCE(group->members, group->members - 1);
		group->idle_since = jiffies;
	}
	kref_put(&group->ref, group_release);
}

int smc_group_connect(struct smc_group *group, const struct smc_endpoint *peer,
		      const struct smc_hop *hop, const struct smc_group_peer *about)
{
	guard(mutex)(&group->mutex);
	group->peer = *about;
	return group->closed ? -ENODEV : smc_link_connect(group->primary, peer, hop);
}

/* For a client's Confirm: the GID in use, and one for a second link. Returns the count. */
unsigned int smc_group_local_gids(struct smc_group *group, union ib_gid gids[SMC_GROUP_MAX_LINKS])
{
	struct smc_path path;

	guard(mutex)(&group->mutex);
	gids[0] = group->primary->local.gid;
	if (group->closed || !smc_path_get_other(group->net, &group->primary->path, NULL, &path))
		return 1;
	gids[1] = path.gid->gid;
	smc_path_put(&path);
	return 2;
}

static void confirm_first_link(struct smc_group *group)
{
	/* There is one buffer, so this only fails if the link has. */
	if (!smc_rkeys_register(group->primary))
		smc_flows_confirm_link(group->primary);
}

void smc_group_request_confirmation(struct smc_group *group)
{
	guard(mutex)(&group->mutex);
	if (!group->closed)
		confirm_first_link(group);
}

/**
 * smc_group_confirm() - Complete the first contact, if the peer has confirmed the link
 * @group: the group, which may have failed since
 *
 * Return: 0; -EAGAIN until the group's next event; -EPROTO; or an enum smc_reason.
 */
int smc_group_confirm(struct smc_group *group)
{
	struct smc_letter *letter __free(kfree) = smc_flows_next_letter(group);

	if (!letter)
		return -EAGAIN;

	guard(mutex)(&group->mutex);
	if (!smc_flows_confirms(group->primary, &letter->llc)) {
		smc_stat_inc(group->net, SMC_STAT_BAD_LLC);
		return -EPROTO;
	}
	if (!(letter->llc.flags & SMC_LLC_NO_EYE_CATCHER))
		return SMC_REASON_EYE_CATCHER;
	/* A client that has replied has moved to RDMA. One that has not, waits for a Decline. */
	if (smc_group_has_failed(group) || smc_link_has_failed(group->primary))
		return group->role == SMC_SERVER ? 0 : -EAGAIN;

	smc_flows_activate(group->primary, &letter->llc);
	group->peer_little_endian = letter->llc.little_endian;
	/* Before our reply, on which the server shares the group. For smc_group_is_active(). */
	smp_store_release(&group->confirmed, true);
	if (group->role == SMC_CLIENT)
		confirm_first_link(group);

	/* A Linux client holds its first connection back until it is offered a second link. */
	smc_adding_prompt(group, 0, true);
	smc_group_tend(group);
	smc_group_notify(group, NULL);
	return 0;
}

/* A port has come or gone, or changed its addresses or its pnetid. A NULL @net means all. */
void smc_groups_review_ports(const struct net *net)
{
	struct smc_group *group;
	unsigned long id;

	guard(mutex)(&smc_groups_mutex);
	xa_for_each(&smc_groups, id, group) {
		if (net && group->net != net)
			continue;
		set_bit(0, &group->ports_changed);
		smc_group_tend(group);
	}
}

static bool fail_groups_in(const struct net *net)
{
	struct smc_group *group;
	bool found = false;
	unsigned long id;

	guard(mutex)(&smc_groups_mutex);
	xa_for_each(&smc_groups, id, group) {
		if (group->net == net) {
			smc_group_fail(group, SMC_FAULT_SHUTDOWN);
			found = true;
		}
	}
	return found;
}

/* @net has no sockets left. Returns when it has no groups either. */
void smc_groups_close_net(const struct net *net)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&smc_groups_gone, &wait);
	while (fail_groups_in(net))
		wait_woken(&wait, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
	remove_wait_queue(&smc_groups_gone, &wait);
}

static struct smc_group *get_next(const struct net *net, u32 first)
{
	struct smc_group *group;
	unsigned long id;

	guard(mutex)(&smc_groups_mutex);
	xa_for_each_start(&smc_groups, id, group, first) {
		if (group->net == net && smc_group_is_active(group)) {
			kref_get(&group->ref);
			return group;
		}
	}
	return NULL;
}

/**
 * smc_group_next() - Describe a namespace's next link group
 * @net: the namespace
 * @id: where to start looking; set to the id of the group found
 * @info: the description
 *
 * Return: false if there is no group from @id on.
 */
bool smc_group_next(const struct net *net, u32 *id, struct smc_group_info *info)
{
	struct smc_group *group = get_next(net, *id);
	struct smc_link *link;

	if (!group)
		return false;
	*id = group->id;
	memset(info, 0, sizeof(*info));
	info->id = group->id;
	info->role = group->role;
	info->fabric = group->fabric;
	info->terms = group->terms;

	mutex_lock(&group->mutex);
	info->type = smc_group_type(group);
	info->peer = group->peer;
	memcpy(info->buffer_bytes, group->pool.bytes, sizeof(info->buffer_bytes));
	smc_for_each_link(link, group) {
		if (link->state == SMC_LINK_UNUSED)
			continue;
		smc_link_describe(link, &info->links[info->nr_links]);
		info->nr_conns += info->links[info->nr_links++].nr_conns;
	}
	mutex_unlock(&group->mutex);
	kref_put(&group->ref, group_release);
	return true;
}
