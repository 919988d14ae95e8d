// SPDX-License-Identifier: GPL-2.0

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>

#include "conn.h"
#include "group.h"

#define TICK		(5 * HZ)
#define GOODBYE_TIME	(3 * HZ / 2)
#define QUIET_TIME	(HZ / 4)
#define FIRST_LINK_ID	1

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
	[SMC_FAULT_DEVICE]	  = { "its device is gone", SMC_LLC_LOST_PATH },
	[SMC_FAULT_SHUTDOWN]	  = { "the module or the namespace is going", SMC_LLC_OPERATOR },
};

/* Held for a walk of the list, and never while a group is set up or torn down. */
static DEFINE_MUTEX(smc_groups_mutex);
static LIST_HEAD(smc_groups);
static DECLARE_WAIT_QUEUE_HEAD(smc_groups_gone);

static void group_release(struct kref *ref)
{
	struct smc_group *group = container_of(ref, struct smc_group, ref);

	xa_destroy(&group->conns);
	mutex_destroy(&group->mutex);
	kvfree(group);
}

/* Wakes the handshakes that wait for buffer @about, or all of them. */
void smc_group_notify(struct smc_group *group, struct smc_buf *about)
{
	__wake_up(&group->events, TASK_NORMAL, 0, about);
}

void smc_group_tend(struct smc_group *group)
{
	mod_delayed_work(smc_wq, &group->work, 0);
}

/* The first fault counts. */
void smc_group_fail(struct smc_group *group, enum smc_fault fault)
{
	if (atomic_cmpxchg(&group->fault, SMC_FAULT_NONE, fault) == SMC_FAULT_NONE)
		smc_group_tend(group);
}

void smc_group_confirm(struct smc_group *group)
{
	/* Pairs with smc_group_is_active(). */
	smp_store_release(&group->confirmed, true);
	smc_group_notify(group, NULL);
}

static bool peer_has_finished(struct smc_group *group)
{
	return READ_ONCE(group->flows.peer_left) &&
	       time_is_before_jiffies(READ_ONCE(group->link.heard_at) + QUIET_TIME);
}

/*
 * A Linux peer answers with an abort for each connection and a goodbye of its
 * own. On software RoCE it would retry those for good, so our queue pair stays
 * a little longer to acknowledge them.
 */
static void say_goodbye(struct smc_group *group, enum smc_fault fault)
{
	bool answering = fault == SMC_FAULT_PEER_LEFT;
	unsigned long end = jiffies + (answering ? QUIET_TIME : GOODBYE_TIME);

	if (!faults[fault].goodbye || !READ_ONCE(group->confirmed))
		return;
	smc_flows_delete_group(group, faults[fault].goodbye);
	while (time_is_after_jiffies(end) &&
	       !(answering ? smc_link_is_idle(&group->link) : peer_has_finished(group)))
		msleep(20);
}

static void tear_down(struct smc_group *group)
{
	enum smc_fault fault = atomic_read(&group->fault);
	struct smc_conn *conn;
	unsigned long token;

	disable_delayed_work(&group->work);
	if (READ_ONCE(group->confirmed) && fault != SMC_FAULT_IDLE)
		pr_info_ratelimited("link group with %pI6c ends: %s\n", &group->key.peer_gid,
				    faults[fault].text);
	smc_group_notify(group, NULL);
	say_goodbye(group, fault);

	mutex_lock(&group->mutex);
	group->closed = true;
	smc_link_stop(&group->link);
	xa_for_each(&group->conns, token, conn)
		smc_channel_lose_link(conn);
	smc_flows_close(group);
	smc_pool_close(group);
	smc_link_close(&group->link);
	mutex_unlock(&group->mutex);

	scoped_guard(mutex, &smc_groups_mutex)
		list_del(&group->node);
	wake_up_all(&smc_groups_gone);
	kref_put(&group->ref, group_release);
}

static void group_work(struct work_struct *work)
{
	struct smc_group *group = container_of(work, struct smc_group, work.work);

	if (smc_group_has_failed(group)) {
		tear_down(group);
		return;
	}

	scoped_guard(mutex, &smc_groups_mutex)
		if (!group->members &&
		    time_is_before_jiffies(group->idle_since + idle_time[group->role]))
			smc_group_fail(group, SMC_FAULT_IDLE);
	scoped_guard(mutex, &group->mutex)
		smc_pool_trim(group);
	smc_flows_watch(group);
	queue_delayed_work(smc_wq, &group->work, round_jiffies_relative(TICK));
}

static bool suits(const struct smc_group *group, const struct smc_group_request *request)
{
	lockdep_assert_held(&smc_groups_mutex);

	return group->net == request->net && group->role == request->role &&
	       !memcmp(&group->key, &request->key, sizeof(group->key)) &&
	       !smc_group_has_failed(group) &&
	       (request->may_await || smc_group_is_active(group)) &&
	       (group->role == SMC_CLIENT || group->members < group->terms.max_conns);
}

static struct smc_group *find(const struct smc_group_request *request)
{
	struct smc_group *group;

	list_for_each_entry(group, &smc_groups, node)
		if (suits(group, request))
			return group;
	return NULL;
}

static struct smc_group *create(const struct smc_group_request *request)
{
	struct smc_group *group;

	lockdep_assert_held(&smc_groups_mutex);

	/* Either we see the loss here, or smc_groups_lose_device() sees the group. */
	if (READ_ONCE(request->path->dev->lost))
		return ERR_PTR(-ENODEV);
	group = kvzalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return ERR_PTR(-ENOMEM);

	kref_init(&group->ref);
	group->net = request->net;
	group->role = request->role;
	group->key = request->key;
	group->terms = request->terms;
	init_waitqueue_head(&group->events);
	INIT_DELAYED_WORK(&group->work, group_work);
	mutex_init(&group->mutex);
	xa_init_flags(&group->conns, XA_FLAGS_ALLOC1);
	smc_pool_init(&group->pool);
	smc_flows_init(&group->flows);
	smc_link_init(&group->link, group, request->path);
	group->link.id = FIRST_LINK_ID;

	list_add_tail(&group->node, &smc_groups);
	queue_delayed_work(smc_wq, &group->work, TICK);
	return group;
}

static int open_link(struct smc_group *group)
{
	guard(mutex)(&group->mutex);
	return group->closed ? -ENODEV : smc_link_open(&group->link);
}

/**
 * smc_group_join() - Take a place in a link group
 * @request: which group, and whether to make one
 * @created: set if the group is new, which makes the caller its first contact
 *
 * Return: the group, until smc_group_leave(); -ENOENT if there is none and
 * @request has no path; or the reason why none could be made.
 */
struct smc_group *smc_group_join(const struct smc_group_request *request, bool *created)
{
	struct smc_group *group;
	int ret;

	scoped_guard(mutex, &smc_groups_mutex) {
		group = request->may_share ? find(request) : NULL;
		*created = !group;
		if (!group)
			group = request->path ? create(request) : ERR_PTR(-ENOENT);
		if (IS_ERR(group))
			return group;
		group->members++;
		kref_get(&group->ref);
	}

	ret = *created ? open_link(group) : 0;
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
		group->members--;
		group->idle_since = jiffies;
	}
	kref_put(&group->ref, group_release);
}

int smc_group_connect(struct smc_group *group, const struct smc_endpoint *peer,
		      const struct smc_hop *hop)
{
	guard(mutex)(&group->mutex);
	return group->closed ? -ENODEV : smc_link_connect(&group->link, peer, hop);
}

/* A group that has not failed still has its device. */
static bool is_on_device(const struct smc_group *group, const struct smc_device *dev)
{
	lockdep_assert_held(&smc_groups_mutex);
	return !smc_group_has_failed(group) && READ_ONCE(group->link.path.dev) == dev;
}

void smc_groups_test_port(const struct smc_device *dev, u32 port)
{
	struct smc_group *group;

	guard(mutex)(&smc_groups_mutex);
	list_for_each_entry(group, &smc_groups, node)
		if (is_on_device(group, dev) && group->link.port == port)
			smc_flows_test_link(group);
}

void smc_groups_lose_device(const struct smc_device *dev)
{
	struct smc_group *group;

	guard(mutex)(&smc_groups_mutex);
	list_for_each_entry(group, &smc_groups, node)
		if (is_on_device(group, dev))
			smc_group_fail(group, SMC_FAULT_DEVICE);
}

static bool fail_groups_in(const struct net *net)
{
	struct smc_group *group;
	bool found = false;

	guard(mutex)(&smc_groups_mutex);
	list_for_each_entry(group, &smc_groups, node) {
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
