// SPDX-License-Identifier: GPL-2.0

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "conn.h"
#include "stats.h"

#define WATCH_TIME	(HZ / 5)
#define PROBES		3
#define PROBE_TIME	(2 * HZ)
/* The peer's end of a cable tends to come up a moment after ours. */
#define SETTLE_TIME	(HZ / 4)
/* Linux may take a second to report a lost carrier. */
#define CARRIER_TIME	(2 * HZ)

/* The best active link, or NULL. One whose port is down may yet come back. */
static struct smc_link *survivor(struct smc_group *group)
{
	struct smc_link *link, *best = NULL;

	if (smc_link_is_active(group->primary) && smc_path_is_up(&group->primary->path))
		return group->primary;
	smc_for_each_link(link, group)
		if (smc_link_is_active(link) && (!best || smc_path_is_up(&link->path)))
			best = link;
	return best;
}

/*
 * A port that goes down or loses an address may be back before anything is
 * sent. So the last link is not given up for that, but tested once it can be.
 */
void smc_failover_review_ports(struct smc_group *group)
{
	struct smc_link *link, *best = survivor(group);
	bool has_refuge = best && smc_path_is_up(&best->path);

	lockdep_assert_held(&group->mutex);

	smc_for_each_link(link, group) {
		if (link->state == SMC_LINK_UNUSED)
			continue;
		if (READ_ONCE(link->path.dev->lost))
			smc_link_fail(link, SMC_FAULT_DEVICE);
		else if (has_refuge && !smc_path_is_up(&link->path))
			smc_link_fail(link, SMC_FAULT_PORT);
		else if (smc_port_is_active(link->path.dev, link->path.port))
			smc_flows_test_link(link);
	}
	smc_adding_prompt(group, SETTLE_TIME, false);
}

/*
 * A Linux server that is told of a dead link waits for its sends there to end,
 * which on software RoCE they never do. One that sees the cable go for itself
 * does not wait, so it is given the time.
 */
static unsigned long notice_delay(const struct smc_link *link)
{
	const struct smc_path *path = &link->path;

	return link->group->role == SMC_CLIENT && ib_uses_virt_dma(path->dev->ib) &&
	       !READ_ONCE(path->dev->ports[path->port - 1].active) ? CARRIER_TIME : 0;
}

static void log_removal(const struct smc_link *link, unsigned int moved)
{
	const char *cause = smc_fault_text(atomic_read(&link->fault));
	const char *device = link->path.dev->ib->name;

	if (link->state == SMC_LINK_ACTIVE)
		pr_info_ratelimited("link %u on %s port %u is lost: %s; %u connections move\n",
				    link->id, device, link->path.port, cause, moved);
	else
		pr_info_ratelimited("link %u on %s port %u cannot be added: %s\n",
				    link->id, device, link->path.port, cause);
}

static void remove_link(struct smc_link *link, struct smc_link *refuge)
{
	enum smc_fault fault = atomic_read(&link->fault);
	struct smc_group *group = link->group;
	bool was_active = link->state == SMC_LINK_ACTIVE;
	unsigned long delay = notice_delay(link);
	unsigned int moved = 0;
	struct smc_conn *conn;
	unsigned long token;

	smc_link_stop(link);
	smc_flows_drop_letters(link);
	scoped_guard(spinlock_bh, &group->lock)
		WRITE_ONCE(group->primary, refuge);
	smc_adding_lose_link(link);
	smc_rkeys_lose_link(link);
	xa_for_each(&group->conns, token, conn)
		moved += smc_channel_evacuate(conn, link, refuge);

	log_removal(link, moved);
	smc_link_close(link);
	smc_flows_delete_link(link, delay);

	if (!was_active)
		return;
	if (fault != SMC_FAULT_REPLACED)
		smc_stat_inc(group->net, SMC_STAT_LINK_LOST);
	group->failover.probes_left = PROBES;
	group->failover.probe_at = jiffies + PROBE_TIME / 2;
	smc_adding_prompt(group, 0, true);
}

/* Removes the links that have failed, or ends the group if that would leave none. */
void smc_failover_run(struct smc_group *group)
{
	struct smc_link *link;

	lockdep_assert_held(&group->mutex);

	smc_for_each_link(link, group) {
		struct smc_link *refuge;

		if (link->state == SMC_LINK_UNUSED || !smc_link_has_failed(link))
			continue;
		refuge = survivor(group);
		if (!refuge) {
			if (group->confirmed && !smc_group_has_failed(group))
				smc_stat_inc(group->net, SMC_STAT_LINK_LOST);
			smc_group_fail(group, atomic_read(&group->primary->fault));
			return;
		}
		remove_link(link, refuge);
	}
}

/* Sees to what a failover leaves open in the channels. Returns whether more is to come. */
bool smc_failover_watch(struct smc_group *group)
{
	struct smc_failover *failover = &group->failover;
	struct smc_conn *conn;
	unsigned long token;
	bool probe, more;

	lockdep_assert_held(&group->mutex);

	if (time_is_after_jiffies(failover->watch_at))
		return true;
	failover->watch_at = jiffies + WATCH_TIME;

	probe = failover->probes_left && time_is_before_eq_jiffies(failover->probe_at);
	if (probe) {
		failover->probes_left--;
		failover->probe_at = jiffies + PROBE_TIME;
	}
	more = failover->probes_left;
	xa_for_each(&group->conns, token, conn)
		more |= smc_channel_watch(conn, probe);
	return more;
}
