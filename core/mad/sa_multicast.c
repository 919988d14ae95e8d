// SPDX-License-Identifier: GPL-2.0
/* Membership of multicast groups. */
#include <linux/jhash.h>

#include "core/mad/sa.h"

/**
 * DOC: Multicast groups
 *
 * The SA knows one membership for each port and group, however many users the
 * port has. So users only say what they want, under the port's spinlock, and
 * one work item for each port brings the SA into line, a step at a time; see
 * sa_group_step(). A group has at most one query under way.
 *
 * Only the work frees a group, and only the work runs callbacks, for which it
 * drops the lock. A member whose callback is running stays on its group's list,
 * and ib_sa_free_multicast() waits for that.
 */

#define VERB	"join_multicast"

enum sa_member_state {
	SA_MEMBER_WAITING,
	SA_MEMBER_JOINED,
	SA_MEMBER_OUT,		/* refused, forgotten by the subnet, or being freed */
};

struct sa_member {
	struct ib_sa_multicast pub;
	struct ib_sa_client *client;
	struct sa_group *group;
	struct list_head node;
	enum sa_member_state state;
	u8 join_state;		/* as asked for; @pub.rec is the user's to change */
	bool calling;
	bool freeing;
};

enum sa_group_query {
	SA_GROUP_IDLE,
	SA_GROUP_ASKING,
	SA_GROUP_ANSWERED,
};

struct sa_group {
	struct sa_port *port;
	struct hlist_node by_mgid;
	struct list_head changed;
	struct list_head members;
	struct ib_sa_mcmember_rec rec;	/* join_state is what the SA has granted the port */
	int pkey_index;			/* of rec.pkey when it was granted, or negative */
	bool forgotten;			/* the subnet has dropped the membership */

	struct ib_sa_query query;
	enum sa_group_query asking;
	u8 joining;			/* the join state in the query; 0 if it is a leave */
	struct sa_member *joiner;	/* who it is for, unless that member has gone */
	int status;
	struct ib_sa_mcmember_rec answer;
};

static struct sa_groups *sa_groups_of(const struct sa_group *group)
{
	return &group->port->groups;
}

static u32 sa_mgid_hash(const union ib_gid *mgid)
{
	return jhash(mgid, sizeof(*mgid), 0);
}

/* A zero MGID asks the SA for a new group, so it names none that exists. */
static struct sa_group *sa_group_find(struct sa_groups *groups, const union ib_gid *mgid)
{
	struct sa_group *group;

	lockdep_assert_held(&groups->lock);

	if (rdma_is_zero_gid(mgid))
		return NULL;
	hash_for_each_possible(groups->by_mgid, group, by_mgid, sa_mgid_hash(mgid))
		if (rdma_gid_equal(&group->rec.mgid, mgid))
			return group;
	return NULL;
}

static void sa_group_changed(struct sa_group *group)
{
	struct sa_groups *groups = sa_groups_of(group);

	lockdep_assert_held(&groups->lock);

	if (list_empty(&group->changed))
		list_add_tail(&group->changed, &groups->changed);
	queue_work(system_unbound_wq, &groups->work);
}

static int sa_group_pkey_index(const struct sa_group *group)
{
	u16 index;

	return ib_find_cached_pkey(group->port->device, group->port->num,
				   be16_to_cpu(group->rec.pkey), &index) ?: index;
}

static void sa_member_free(struct sa_member *member)
{
	struct sa_group *group = member->group;

	if (group->joiner == member)
		group->joiner = NULL;
	list_del(&member->node);
	sa_groups_of(group)->num_members--;
	sa_group_changed(group);
	sa_client_put(member->client);
	kfree(member);
}

/* Drops the lock for the callback. */
static void sa_member_tell(struct sa_member *member, int status)
{
	struct sa_group *group = member->group;
	struct sa_groups *groups = sa_groups_of(group);
	int leave;

	member->state = status ? SA_MEMBER_OUT : SA_MEMBER_JOINED;
	if (!status) {
		member->pub.rec = group->rec;
		member->pub.rec.join_state = member->join_state;
	}

	member->calling = true;
	spin_unlock_irq(&groups->lock);
	leave = member->pub.callback(status, &member->pub);
	spin_lock_irq(&groups->lock);
	member->calling = false;

	if (member->freeing)
		wake_up_all(&groups->wait);
	else if (leave)
		sa_member_free(member);
}

static struct sa_member *sa_group_first(struct sa_group *group, enum sa_member_state state)
{
	struct sa_member *member;

	list_for_each_entry(member, &group->members, node)
		if (member->state == state)
			return member;
	return NULL;
}

/* The kinds of membership that the port has and no member needs. */
static u8 sa_group_surplus(struct sa_group *group)
{
	u8 surplus = group->rec.join_state;
	struct sa_member *member;

	list_for_each_entry(member, &group->members, node)
		if (member->state == SA_MEMBER_JOINED)
			surplus &= ~member->join_state;
	return surplus;
}

static void sa_group_query_done(struct ib_sa_query *query, int status,
				const struct ib_sa_mad *answer)
{
	struct sa_group *group = container_of(query, struct sa_group, query);

	guard(spinlock_irq)(&sa_groups_of(group)->lock);

	/* Senders routinely try groups that nobody has made. */
	if (status && answer && group->joining & BIT(FULLMEMBER_JOIN))
		ib_report_refusal(group->port->device, VERB, status,
				  "the SA answers status %#06x for group %pI6c",
				  be16_to_cpu(answer->mad_hdr.status), &group->rec.mgid);
	else if (status == -ETIMEDOUT && group->joining)
		ib_report_refusal(group->port->device, VERB, status,
				  "the SA does not answer for group %pI6c", &group->rec.mgid);
	if (!status)
		sa_unpack_mcmember(answer->data, &group->answer);
	group->status = status;
	group->asking = SA_GROUP_ANSWERED;
	sa_group_changed(group);
}

/* Drops the lock to send. A query that cannot be sent is answered with the reason. */
static void sa_group_ask(struct sa_group *group, u8 method, const struct ib_sa_mcmember_rec *rec,
			 ib_sa_comp_mask comp_mask)
{
	struct sa_groups *groups = sa_groups_of(group);
	struct sa_request request = {
		.method = method,
		.attribute = IB_SA_ATTR_MC_MEMBER_REC,
		.comp_mask = comp_mask,
		.timeout_ms = SA_GROUP_TIMEOUT_MS,
	};
	int id = -ENODEV;

	sa_pack_mcmember(rec, request.record);
	group->asking = SA_GROUP_ASKING;
	if (!groups->closing) {
		spin_unlock_irq(&groups->lock);
		id = sa_query_send(group->port, &group->query, &request, GFP_KERNEL);
		spin_lock_irq(&groups->lock);
	}
	if (id < 0) {
		group->status = id;
		group->asking = SA_GROUP_ANSWERED;
	}
}

static void sa_group_admit(struct sa_group *group, struct sa_member *member)
{
	const struct ib_sa_multicast *wish = &member->pub;

	if (member->join_state & ~group->rec.join_state) {
		group->joiner = member;
		group->joining = member->join_state;
		sa_group_ask(group, IB_MGMT_METHOD_SET, &wish->rec, wish->comp_mask);
	} else if (sa_mcmember_satisfies(&group->rec, &wish->rec, wish->comp_mask)) {
		sa_member_tell(member, 0);
	} else {
		sa_member_tell(member, ib_refuse(group->port->device, VERB, -EINVAL,
						 "group %pI6c has other attributes than those asked for",
						 &group->rec.mgid));
	}
}

/* Whatever the SA makes of it, the port no longer counts on that membership. */
static void sa_group_leave(struct sa_group *group, u8 join_state)
{
	struct ib_sa_mcmember_rec rec = group->rec;

	rec.join_state = join_state;
	group->rec.join_state &= ~join_state;
	group->joining = 0;
	sa_group_ask(group, IB_SA_METHOD_DELETE, &rec,
		     IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
		     IB_SA_MCMEMBER_REC_JOIN_STATE);
}

static void sa_group_take_answer(struct sa_group *group)
{
	u8 granted = group->rec.join_state | group->joining;
	struct sa_member *joiner = group->joiner;
	int status = group->status;

	group->asking = SA_GROUP_IDLE;
	group->joiner = NULL;

	/* A grant from before the subnet forgot us is void; the joiner waits on, and asks again. */
	if (!group->joining || (group->forgotten && !status))
		return;

	if (!status && !rdma_is_zero_gid(&group->rec.mgid) &&
	    !rdma_gid_equal(&group->rec.mgid, &group->answer.mgid))
		status = ib_refuse(group->port->device, VERB, -EPROTO,
				   "the SA answers for group %pI6c, not %pI6c",
				   &group->answer.mgid, &group->rec.mgid);
	if (!status) {
		group->rec = group->answer;
		group->rec.join_state = granted;
		group->pkey_index = sa_group_pkey_index(group);
		hash_del(&group->by_mgid);
		hash_add(sa_groups_of(group)->by_mgid, &group->by_mgid,
			 sa_mgid_hash(&group->rec.mgid));
	}
	if (joiner)
		sa_member_tell(joiner, status);
}

static void sa_group_forget(struct sa_group *group)
{
	struct sa_member *member = sa_group_first(group, SA_MEMBER_JOINED);

	group->rec.join_state = 0;
	if (member)
		sa_member_tell(member, -ENETRESET);
	else
		group->forgotten = false;
}

static void sa_group_free(struct sa_group *group)
{
	struct sa_groups *groups = sa_groups_of(group);

	list_del(&group->changed);
	hash_del(&group->by_mgid);
	kfree(group);
	if (!--groups->num_groups)
		wake_up_all(&groups->wait);
}

/* Does the most urgent thing, perhaps dropping the lock, or takes the group off the list. */
static void sa_group_step(struct sa_group *group)
{
	struct sa_member *waiting = sa_group_first(group, SA_MEMBER_WAITING);
	u8 surplus = sa_group_surplus(group);

	lockdep_assert_held(&sa_groups_of(group)->lock);

	if (group->asking == SA_GROUP_ASKING)
		list_del_init(&group->changed);
	else if (group->asking == SA_GROUP_ANSWERED)
		sa_group_take_answer(group);
	else if (group->forgotten)
		sa_group_forget(group);
	else if (waiting)
		sa_group_admit(group, waiting);
	else if (surplus)
		sa_group_leave(group, surplus);
	else if (list_empty(&group->members))
		sa_group_free(group);
	else
		list_del_init(&group->changed);
}

static void sa_groups_work(struct work_struct *work)
{
	struct sa_groups *groups = container_of(work, struct sa_groups, work);
	struct sa_group *group;

	do {
		scoped_guard(spinlock_irq, &groups->lock) {
			group = list_first_entry_or_null(&groups->changed, typeof(*group), changed);
			if (group)
				sa_group_step(group);
		}
		cond_resched();
	} while (group);
}

/* Takes *@spare if the member's group is new. */
static int sa_member_add(struct sa_port *port, struct sa_member *member, struct sa_group **spare)
{
	const union ib_gid *mgid = &member->pub.rec.mgid;
	struct sa_groups *groups = &port->groups;
	struct sa_group *group;

	guard(spinlock_irqsave)(&groups->lock);

	if (groups->num_members == SA_MAX_MEMBERS)
		return ib_refuse(port->device, VERB, -ENOMEM,
				 "port %u has its limit of %u memberships", port->num,
				 SA_MAX_MEMBERS);

	group = sa_group_find(groups, mgid);
	if (!group) {
		swap(group, *spare);
		group->port = port;
		group->rec.mgid = *mgid;
		group->query.done = sa_group_query_done;
		INIT_LIST_HEAD(&group->changed);
		INIT_LIST_HEAD(&group->members);
		hash_add(groups->by_mgid, &group->by_mgid, sa_mgid_hash(mgid));
		groups->num_groups++;
	}

	member->group = group;
	list_add_tail(&member->node, &group->members);
	groups->num_members++;
	sa_client_get(member->client);
	sa_group_changed(group);
	return 0;
}

/**
 * ib_sa_join_multicast() - join a multicast group
 * @client: who joins
 * @device: the device
 * @port_num: its InfiniBand port
 * @rec: the group, the join state, and what else the group has to be like. With a
 *	zero MGID the SA makes a new group.
 * @comp_mask: which fields of @rec count
 * @gfp: how to allocate; with %GFP_ATOMIC this works in any context
 * @callback: see &struct ib_sa_multicast
 * @context: for @callback
 *
 * Free the membership before the client's remove callback for @device returns.
 *
 * Return: a membership for ib_sa_free_multicast(), or an ERR_PTR().
 */
struct ib_sa_multicast *
ib_sa_join_multicast(struct ib_sa_client *client, struct ib_device *device, u32 port_num,
		     struct ib_sa_mcmember_rec *rec, ib_sa_comp_mask comp_mask, gfp_t gfp,
		     int (*callback)(int status, struct ib_sa_multicast *multicast),
		     void *context)
{
	struct sa_port *port = sa_port_find(device, port_num, VERB);
	struct sa_member *member;
	struct sa_group *spare;
	int err = -ENOMEM;

	if (IS_ERR(port))
		return ERR_CAST(port);
	if (ib_check_range(device, VERB, "join_state", rec->join_state, 1,
			   BIT(NUM_JOIN_MEMBERSHIP_TYPES) - 1))
		return ERR_PTR(-EINVAL);

	member = kzalloc(sizeof(*member), gfp);
	spare = kzalloc(sizeof(*spare), gfp);
	if (member && spare) {
		member->pub = (struct ib_sa_multicast) {
			.rec = *rec,
			.comp_mask = comp_mask,
			.callback = callback,
			.context = context,
		};
		member->client = client;
		member->join_state = rec->join_state;
		err = sa_member_add(port, member, &spare);
	}

	kfree(spare);
	if (err) {
		kfree(member);
		return ERR_PTR(err);
	}
	return &member->pub;
}
EXPORT_SYMBOL_GPL(ib_sa_join_multicast);

/**
 * ib_sa_free_multicast() - end a membership, or give up waiting for it
 * @multicast: the membership
 *
 * The port leaves the group afterwards, if nobody else needs it.
 */
void ib_sa_free_multicast(struct ib_sa_multicast *multicast)
{
	struct sa_member *member = container_of(multicast, struct sa_member, pub);
	struct sa_groups *groups = sa_groups_of(member->group);

	might_sleep();
	guard(spinlock_irq)(&groups->lock);

	member->freeing = true;
	member->state = SA_MEMBER_OUT;
	if (member->group->joiner == member)
		member->group->joiner = NULL;
	wait_event_lock_irq(groups->wait, !member->calling, groups->lock);
	sa_member_free(member);
}
EXPORT_SYMBOL_GPL(ib_sa_free_multicast);

int ib_sa_get_mcmember_rec(struct ib_device *device, u32 port_num, union ib_gid *mgid,
			   struct ib_sa_mcmember_rec *rec)
{
	struct sa_port *port = sa_port_find(device, port_num, "get_mcmember_rec");
	struct sa_group *group;

	if (IS_ERR(port))
		return PTR_ERR(port);

	guard(spinlock_irqsave)(&port->groups.lock);
	group = sa_group_find(&port->groups, mgid);
	if (!group || !group->rec.join_state)
		return -EADDRNOTAVAIL;
	*rec = group->rec;
	return 0;
}
EXPORT_SYMBOL_GPL(ib_sa_get_mcmember_rec);

int ib_init_ah_from_mcmember(struct ib_device *device, u32 port_num,
			     struct ib_sa_mcmember_rec *rec, struct net_device *ndev,
			     enum ib_gid_type gid_type, struct rdma_ah_attr *attr)
{
	static const char verb[] = "init_ah_from_mcmember";
	const struct ib_gid_attr *sgid;

	memset(attr, 0, sizeof(*attr));
	if (ib_check_port(device, verb, port_num))
		return -EINVAL;
	if (!rdma_protocol_roce(device, port_num)) {
		ndev = NULL;
		gid_type = IB_GID_TYPE_IB;
	}

	sgid = rdma_find_gid_by_port(device, &rec->port_gid, gid_type, port_num, ndev);
	if (IS_ERR(sgid))
		return ib_refuse(device, verb, PTR_ERR(sgid), "port %u has no GID %pI6c", port_num,
				 &rec->port_gid);

	attr->type = rdma_ah_find_type(device, port_num);
	attr->port_num = port_num;
	attr->sl = rec->sl;
	attr->static_rate = rec->rate;
	rdma_ah_set_dlid(attr, be16_to_cpu(rec->mlid));
	rdma_move_grh_sgid_attr(attr, &rec->mgid, be32_to_cpu(rec->flow_label), rec->hop_limit,
				rec->traffic_class, sgid);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_init_ah_from_mcmember);

static bool sa_group_survives(const struct sa_group *group, enum ib_event_type event)
{
	switch (event) {
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_LID_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		return false;
	case IB_EVENT_PKEY_CHANGE:
		/* Its members' QPs know the partition by its index. */
		return !group->rec.join_state || group->pkey_index == sa_group_pkey_index(group);
	default:
		return true;
	}
}

void sa_groups_event(struct sa_port *port, enum ib_event_type event)
{
	struct sa_group *group;
	unsigned int bucket;

	guard(spinlock_irq)(&port->groups.lock);

	hash_for_each(port->groups.by_mgid, bucket, group, by_mgid) {
		if (sa_group_survives(group, event))
			continue;
		group->forgotten = true;
		sa_group_changed(group);
	}
}

void sa_groups_init(struct sa_groups *groups)
{
	INIT_WORK(&groups->work, sa_groups_work);
	init_waitqueue_head(&groups->wait);
	spin_lock_init(&groups->lock);
	hash_init(groups->by_mgid);
	INIT_LIST_HEAD(&groups->changed);
}

/* Sends the leaves that are due. Afterwards the groups no longer use the port's agent. */
void sa_groups_stop(struct sa_groups *groups)
{
	flush_work(&groups->work);
	scoped_guard(spinlock_irq, &groups->lock)
		groups->closing = true;
	flush_work(&groups->work);
}

/* For after the agent has gone, and with it every query. */
void sa_groups_drain(struct sa_groups *groups)
{
	scoped_guard(spinlock_irq, &groups->lock)
		wait_event_lock_irq(groups->wait, !groups->num_groups, groups->lock);
	cancel_work_sync(&groups->work);
}
