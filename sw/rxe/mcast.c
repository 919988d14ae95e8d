// SPDX-License-Identifier: GPL-2.0
/*
 * Multicast groups. A group is joined in the IP stack once for each of the
 * device's addresses of its family in its namespace. The stack counts those
 * joins for each interface, speaks IGMP and MLD, sets the interface's filter,
 * and loops back what this host sends.
 *
 * Everything here changes under the RTNL, and is read under RCU.
 */

#include <linux/igmp.h>
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "mcast.h"
#include "qp.h"

struct rxe_group {
	struct hlist_node net_node;
	struct list_head device_node;
	struct in6_addr ip;
	struct rxe_device *rxe;
	struct rxe_net *net;
	struct list_head joins;
	struct list_head members;
	struct rcu_head rcu;
};

struct rxe_join {
	struct list_head node;
	const struct rxe_address *address;
	struct rcu_head rcu;
};

struct rxe_member {
	struct list_head node;
	struct rxe_qp *qp;
	struct rcu_head rcu;
};

static int ip_join(struct net_device *ndev, const struct in6_addr *ip)
{
	struct in_device *in_dev = __in_dev_get_rtnl(ndev);

	if (!ipv6_addr_v4mapped(ip)) {
		if (!IS_ENABLED(CONFIG_IPV6) || !__in6_dev_get(ndev))
			return -EAFNOSUPPORT;
		return ipv6_dev_mc_inc(ndev, ip);
	}
	if (!in_dev)
		return -EAFNOSUPPORT;
	ip_mc_inc_group(in_dev, ip->s6_addr32[3]);
	return 0;
}

static void ip_leave(struct net_device *ndev, const struct in6_addr *ip)
{
	struct in_device *in_dev = __in_dev_get_rtnl(ndev);

	if (ipv6_addr_v4mapped(ip)) {
		if (in_dev)
			ip_mc_dec_group(in_dev, ip->s6_addr32[3]);
	} else if (IS_ENABLED(CONFIG_IPV6)) {
		ipv6_dev_mc_dec(ndev, ip);
	}
}

/* An address that cannot take part is no error. */
static int join_at(struct rxe_group *group, const struct rxe_address *address)
{
	struct rxe_join *join;
	int err;

	if (address->net != group->net ||
	    ipv6_addr_v4mapped(&address->ip) != ipv6_addr_v4mapped(&group->ip))
		return 0;

	join = kmalloc(sizeof(*join), GFP_KERNEL);
	if (!join)
		return -ENOMEM;
	err = ip_join(address->ndev, &group->ip);
	if (err) {
		kfree(join);
		return err == -ENOMEM ? err : 0;
	}
	join->address = address;
	list_add_tail_rcu(&join->node, &group->joins);
	return 0;
}

/* Leaves at @address, or with NULL everywhere. */
static void leave_at(struct rxe_group *group, const struct rxe_address *address)
{
	struct rxe_join *join, *next;

	list_for_each_entry_safe(join, next, &group->joins, node) {
		if (address && join->address != address)
			continue;
		/* An interface forgets its groups when it changes namespace. */
		if (net_eq(dev_net(join->address->ndev), group->net->net))
			ip_leave(join->address->ndev, &group->ip);
		list_del_rcu(&join->node);
		kfree_rcu(join, rcu);
	}
}

void rxe_mcast_address_added(const struct rxe_address *address)
{
	struct rxe_group *group;

	ASSERT_RTNL();
	list_for_each_entry(group, &address->rxe->groups, device_node) {
		int err = join_at(group, address);

		if (err)
			ib_refuse(&address->rxe->ibdev, "add_gid", err, "%pI6c cannot join %pI6c",
				  &address->ip, &group->ip);
	}
}

void rxe_mcast_address_removed(const struct rxe_address *address)
{
	struct rxe_group *group;

	ASSERT_RTNL();
	list_for_each_entry(group, &address->rxe->groups, device_node)
		leave_at(group, address);
}

static void destroy_group(struct rxe_group *group)
{
	leave_at(group, NULL);
	hash_del_rcu(&group->net_node);
	list_del(&group->device_node);
	group->rxe->group_count--;
	rxe_net_put(group->net);
	kfree_rcu(group, rcu);
}

static struct rxe_group *create_group(struct rxe_device *rxe, struct rxe_net *rnet,
				      const struct in6_addr *ip)
{
	struct rxe_address *address;
	struct rxe_group *group;
	unsigned long index;

	if (rxe->group_count == RXE_MAX_GROUPS)
		return ERR_PTR(ib_refuse(&rxe->ibdev, "attach_mcast", -ENOMEM,
					 "max_mcast_grp of %u is reached", RXE_MAX_GROUPS));
	group = kzalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return ERR_PTR(-ENOMEM);

	group->ip = *ip;
	group->rxe = rxe;
	group->net = rnet;
	rnet->users++;
	INIT_LIST_HEAD(&group->joins);
	INIT_LIST_HEAD(&group->members);
	list_add(&group->device_node, &rxe->groups);
	rxe->group_count++;
	hash_add_rcu(rnet->groups, &group->net_node, ipv6_addr_hash(ip));

	xa_for_each(&rxe->addresses, index, address) {
		int err = join_at(group, address);

		if (err) {
			destroy_group(group);
			return ERR_PTR(err);
		}
	}
	return group;
}

static struct rxe_group *find_group(struct rxe_device *rxe, struct rxe_net *rnet,
				    const struct in6_addr *ip)
{
	struct rxe_group *group;

	hash_for_each_possible(rnet->groups, group, net_node, ipv6_addr_hash(ip))
		if (group->rxe == rxe && ipv6_addr_equal(&group->ip, ip))
			return group;
	return NULL;
}

static int add_member(struct rxe_member *member, struct rxe_net *rnet, const struct in6_addr *ip)
{
	struct rxe_device *rxe = rxe_of(member->qp);
	struct rxe_group *group;

	group = find_group(rxe, rnet, ip) ?: create_group(rxe, rnet, ip);
	if (IS_ERR(group))
		return PTR_ERR(group);
	if (list_count_nodes(&group->members) == RXE_MAX_GROUP_MEMBERS)
		return ib_refuse(&rxe->ibdev, "attach_mcast", -ENOMEM,
				 "max_mcast_qp_attach of %u is reached in %pI6c",
				 RXE_MAX_GROUP_MEMBERS, ip);
	list_add_tail_rcu(&member->node, &group->members);
	return 0;
}

/* A user's QP listens in the user's namespace, and the kernel's in that of the device. */
int rxe_attach_mcast(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid)
{
	struct ib_ucontext *context = ibqp->res.context;
	struct rxe_member *member;
	struct rxe_net *rnet;
	int err;

	member = kmalloc(sizeof(*member), GFP_KERNEL);
	if (!member)
		return -ENOMEM;
	member->qp = to_rxe_qp(ibqp);

	rtnl_lock();
	rnet = context ? rxe_net_get(context->net) : to_rxe(ibqp->device)->net;
	err = PTR_ERR_OR_ZERO(rnet);
	if (err == -EADDRINUSE)
		ib_report_refusal(ibqp->device, "attach_mcast", err,
				  "UDP port %u is taken in this namespace", ROCE_V2_UDP_DPORT);
	if (!err) {
		err = add_member(member, rnet, rdma_gid_in6(gid));
		if (context)
			rxe_net_put(rnet);
	}
	rtnl_unlock();

	if (err)
		kfree(member);
	return err;
}

static bool remove_member(struct rxe_group *group, struct rxe_qp *qp)
{
	struct rxe_member *member;

	list_for_each_entry(member, &group->members, node) {
		if (member->qp != qp)
			continue;
		list_del_rcu(&member->node);
		kfree_rcu(member, rcu);
		if (list_empty(&group->members))
			destroy_group(group);
		return true;
	}
	return false;
}

void rxe_detach_mcast(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid)
{
	struct rxe_group *group;

	rtnl_lock();
	list_for_each_entry(group, &to_rxe(ibqp->device)->groups, device_node)
		if (ipv6_addr_equal(&group->ip, rdma_gid_in6(gid)) &&
		    remove_member(group, to_rxe_qp(ibqp)))
			break;
	rtnl_unlock();
}

static const struct rxe_address *joined_on(struct rxe_group *group, const struct net_device *ndev)
{
	struct rxe_join *join;

	list_for_each_entry_rcu(join, &group->joins, node)
		if (join->address->ndev == ndev)
			return join->address;
	return NULL;
}

void rxe_mcast_input(struct rxe_net *rnet, struct rxe_packet *packet)
{
	const struct in6_addr *ip = &packet->destination;
	struct rxe_member *member;
	struct rxe_group *group;

	hash_for_each_possible_rcu(rnet->groups, group, net_node, ipv6_addr_hash(ip)) {
		if (!ipv6_addr_equal(&group->ip, ip))
			continue;
		packet->local = joined_on(group, packet->ndev);
		if (!packet->local || !rxe_input_accept(packet))
			continue;
		if (packet->header.dest_qpn != IB_MULTICAST_QPN) {
			rxe_count(group->rxe, RXE_DROP_NO_QP);
			continue;
		}
		list_for_each_entry_rcu(member, &group->members, node)
			rxe_input_deliver(member->qp, packet);
	}
}
