// SPDX-License-Identifier: GPL-2.0
/* RoCE: a GID is an IP address, and a path is made up from what the IP stack knows. */
#include <linux/hash.h>
#include <linux/igmp.h>
#include <linux/rtnetlink.h>
#include <net/ipv6_stubs.h>
#include <net/route.h>

#include "id.h"

/* 4.096 us * 2^16, a quarter of a second. Peers derive their ACK timeout from it. */
#define PACKET_LIFETIME		16

static const struct ib_gid_attr *roce_source_gid(const struct rcm_port *port,
						 struct net_device *ndev, const struct in6_addr *ip,
						 bool routed, u16 *pkey)
{
	enum ib_gid_type type = READ_ONCE(port->gid_type);
	struct ib_device *device = port->device->ib;
	union ib_gid gid = rcm_ip_to_gid(ip);

	/* Version 1 has no IP header for a gateway to read. */
	if (routed && rdma_protocol_roce_udp_encap(device, port->num))
		type = IB_GID_TYPE_ROCE_UDP_ENCAP;
	*pkey = IB_DEFAULT_PKEY_FULL;
	return rdma_find_gid_by_port(device, &gid, type, port->num, ndev);
}

static int roce_peer_gid(const struct ib_hop *hop, union ib_gid *gid)
{
	*gid = rcm_ip_to_gid(&hop->dst);
	return 0;
}

/* The service level is the Ethernet priority that an IP packet with this TOS would get. */
static u8 service_level(struct net_device *ndev, u8 tos)
{
	struct net_device *real = is_vlan_dev(ndev) ? vlan_dev_real_dev(ndev) : ndev;
	u32 priority = rt_tos2priority(tos);

	if (netdev_get_num_tc(real))
		return netdev_get_prio_tc_map(real, priority);
	if (is_vlan_dev(ndev))
		return (vlan_dev_get_egress_qos_mask(ndev, priority) >> VLAN_PRIO_SHIFT) & 7;
	return 0;
}

/* The label decides the UDP source port, by which switches spread connections over links. */
static __be32 flow_label(struct rcm_id *id)
{
	const struct sockaddr_in6 *src = (const struct sockaddr_in6 *)rcm_src(id);
	u32 ports = (u32)id->binding.local.port << 16 | id->binding.peer.port;

	if (src->sin6_family == AF_INET6 && (src->sin6_flowinfo & IPV6_FLOWLABEL_MASK))
		return src->sin6_flowinfo & IPV6_FLOWLABEL_MASK;
	return htonl(hash_32(ports, 20));
}

static void roce_adapt_path(struct rcm_id *id, struct sa_path_rec *path)
{
	path->rec_type = sa_conv_gid_to_pathrec_type(rcm_link(id)->sgid_attr->gid_type);
	path->roce.route_resolved = true;
	sa_path_set_dmac(path, rcm_link(id)->dst_dev_addr);
}

/* Returns, held, the interface of the id's GID, or an ERR_PTR() with its reason. */
static struct net_device *interface_for(struct rcm_id *id, enum rcm_command command)
{
	const struct ib_gid_attr *sgid = rcm_link(id)->sgid_attr;

	return rcm_gid_interface(sgid) ?:
	       ERR_PTR(rcm_refuse(id, command, -ENODEV, "the source address, %pI6c, has gone",
				  &sgid->gid));
}

static int roce_resolve_route(struct rcm_id *id, unsigned long timeout_ms)
{
	struct net_device *ndev = interface_for(id, RCM_RESOLVE_ROUTE);
	const struct ib_gid_attr *sgid = rcm_link(id)->sgid_attr;
	int ack_timeout = id->options.ack_timeout;
	u8 tos = rcm_tos(id, id->port);
	unsigned int mtu;

	if (IS_ERR(ndev))
		return PTR_ERR(ndev);
	mtu = READ_ONCE(ndev->mtu);
	id->path = (struct sa_path_rec) {
		.sgid = sgid->gid,
		.dgid = id->dgid,
		.hop_limit = rcm_link(id)->hoplimit,
		.traffic_class = tos,
		.sl = service_level(ndev, tos),
		.reversible = 1,
		.pkey = htons(id->pkey),
		.mtu_selector = IB_SA_EQ,
		.mtu = iboe_get_mtu(mtu),
		.rate_selector = IB_SA_EQ,
		.rate = IB_RATE_PORT_CURRENT,
		.packet_life_time_selector = IB_SA_EQ,
		/* An ACK timeout covers the way there and back. */
		.packet_life_time = ack_timeout > 0 ? ack_timeout - 1 : PACKET_LIFETIME,
	};
	dev_put(ndev);
	if (!id->path.mtu)
		return rcm_refuse(id, RCM_RESOLVE_ROUTE, -EINVAL,
				  "the interface's MTU %u is below the minimum of %u", mtu,
				  ib_mtu_enum_to_int(IB_MTU_256) + IB_ROCE_MAX_OVERHEAD);

	if (sgid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP)
		id->path.flow_label = flow_label(id);
	roce_adapt_path(id, &id->path);
	rcm_route_done(id, 0);
	return 0;
}

static int join_socket(struct sock *sk, const struct in6_addr *ip, int ifindex)
{
	struct ip_mreqn request = {
		.imr_multiaddr.s_addr = ip->s6_addr32[3],
		.imr_ifindex = ifindex,
	};
	int err = -EAFNOSUPPORT;

	ASSERT_RTNL();
	lock_sock(sk);
	if (ipv6_addr_v4mapped(ip))
		err = ip_mc_join_group(sk, &request);
	else if (IS_ENABLED(CONFIG_IPV6))
		err = ipv6_stub->ipv6_sock_mc_join(sk, ifindex, ip);
	release_sock(sk);
	return err;
}

/*
 * Switches learn of members by IGMP or MLD. A socket that is never bound has the
 * stack speak them, and cleans up whatever becomes of the interface.
 */
static int announce(struct rcm_id *id, struct rcm_group *group, struct net_device *ndev)
{
	int family = ipv6_addr_v4mapped(&group->addr.ip) ? AF_INET : AF_INET6;
	struct socket *socket;
	int err;

	/* The socket would have IPv6 loaded, which needs the RTNL. */
	if (family == AF_INET6 && !rcu_access_pointer(ndev->ip6_ptr))
		return rcm_refuse(id, RCM_JOIN, -EAFNOSUPPORT, "%s has no IPv6", ndev->name);
	err = sock_create_kern(rcm_net(id), family, SOCK_DGRAM, IPPROTO_UDP, &socket);
	if (err)
		return err;
	err = join_socket(socket->sk, &group->addr.ip, ndev->ifindex);
	if (err) {
		sock_release(socket);
		return rcm_refuse(id, RCM_JOIN, err, "the IP stack would not join %s",
				  rcm_name(&group->addr));
	}
	group->membership = socket;
	return 0;
}

static void group_address(struct rcm_id *id, struct net_device *ndev, union ib_gid mgid,
			  struct rdma_ah_attr *attr)
{
	const struct ib_gid_attr *sgid = rcm_link(id)->sgid_attr;
	bool v2 = sgid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
	u8 tos = rcm_tos(id, id->port);

	/* Version 1 needs a real multicast GID, and takes one of global scope. */
	if (!v2 && rdma_gid_is_ipv4(&mgid)) {
		mgid.raw[0] = 0xff;
		mgid.raw[1] = 0x0e;
	}

	attr->type = RDMA_AH_ATTR_TYPE_ROCE;
	attr->port_num = id->port->num;
	attr->sl = service_level(ndev, tos);
	if (rdma_gid_is_ipv4(&mgid))
		ip_eth_mc_map(rdma_gid_in6(&mgid)->s6_addr32[3], attr->roce.dmac);
	else
		ipv6_eth_mc_map(rdma_gid_in6(&mgid), attr->roce.dmac);
	rdma_hold_gid_attr(sgid);
	rdma_move_grh_sgid_attr(attr, &mgid, 0, v2 ? IPV6_DEFAULT_HOPLIMIT : 1, tos, sgid);
}

static int roce_join(struct rcm_id *id, struct rcm_group *group)
{
	const struct ib_gid_attr *sgid = rcm_link(id)->sgid_attr;
	bool v2 = sgid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP;
	union ib_gid mgid = rcm_ip_to_gid(&group->addr.ip);
	struct rdma_ah_attr attr = {};
	struct net_device *ndev;
	int err = 0;

	if (!rdma_gid_is_multicast(&mgid))
		return rcm_refuse(id, RCM_JOIN, -EINVAL, "%s is not a multicast address",
				  rcm_name(&group->addr));
	if (v2 && rdma_gid_is_ipv4(&mgid) != rdma_gid_is_ipv4(&sgid->gid))
		return rcm_refuse(id, RCM_JOIN, -EINVAL, "%s is not of the family of %s",
				  rcm_name(&group->addr), rcm_name(&id->binding.local));

	ndev = interface_for(id, RCM_JOIN);
	if (IS_ERR(ndev))
		return PTR_ERR(ndev);
	if (v2 && group->join_state != BIT(SENDONLY_FULLMEMBER_JOIN))
		err = announce(id, group, ndev);
	if (!err) {
		group_address(id, ndev, mgid, &attr);
		rcm_group_report(group, 0, &attr, id->qkey);
	}
	dev_put(ndev);
	return err;
}

static void roce_leave(struct rcm_group *group)
{
	if (group->membership)
		sock_release(group->membership);
}

const struct rcm_transport rcm_roce = {
	.manager = &rcm_ib_cm,
	.source_gid = roce_source_gid,
	.peer_gid = roce_peer_gid,
	.resolve_route = roce_resolve_route,
	.adapt_path = roce_adapt_path,
	.join = roce_join,
	.joins_in_rtnl = true,
	.leave = roce_leave,
};
