// SPDX-License-Identifier: GPL-2.0
/* Addresses: checking them, deriving them from a received datagram, and handles on them. */
#include <linux/bitfield.h>
#include <linux/etherdevice.h>
#include <net/ip.h>

#include "core/hop.h"
#include "core/verbs/verbs.h"

#define MAX_SL			15
#define GRH_VERSION_SHIFT	28
#define GRH_TRAFFIC_CLASS	GENMASK(27, 20)
#define REPLY_HOP_LIMIT		255
#define NEIGHBOUR_TIMEOUT	HZ
#define SA_WELL_KNOWN_GUID	cpu_to_be64(0x0200000000000002ULL)

void rdma_copy_ah_attr(struct rdma_ah_attr *dest, const struct rdma_ah_attr *src)
{
	if (src->grh.sgid_attr)
		rdma_hold_gid_attr(src->grh.sgid_attr);
	*dest = *src;
}
EXPORT_SYMBOL_GPL(rdma_copy_ah_attr);

void rdma_destroy_ah_attr(struct rdma_ah_attr *attr)
{
	if (attr->grh.sgid_attr)
		rdma_put_gid_attr(attr->grh.sgid_attr);
	attr->grh.sgid_attr = NULL;
}
EXPORT_SYMBOL_GPL(rdma_destroy_ah_attr);

static const struct ib_gid_attr *get_source_gid(struct ib_device *device, const char *verb,
						const struct ib_ucontext *context,
						const struct rdma_ah_attr *attr)
{
	const struct ib_gid_attr *sgid = attr->grh.sgid_attr;
	int err;

	if (sgid) {
		if (sgid->device != device || sgid->port_num != attr->port_num)
			return ERR_PTR(ib_refuse(device, verb, -EINVAL,
						 "the source GID is not one of port %u",
						 attr->port_num));
		rdma_hold_gid_attr(sgid);
		return sgid;
	}

	err = ib_check_max(device, verb, &attr->grh, sgid_index,
			   device->port_immutable[attr->port_num].gid_tbl_len - 1);
	if (err)
		return ERR_PTR(err);

	sgid = rdma_get_gid_attr(device, attr->port_num, attr->grh.sgid_index);
	if (!IS_ERR(sgid)) {
		if (!context || rdma_gid_in_netns(sgid, context->net))
			return sgid;
		rdma_put_gid_attr(sgid);
	}
	return ERR_PTR(ib_refuse(device, verb, -ENODATA,
				 "sgid_index %u of port %u has no GID in this namespace",
				 attr->grh.sgid_index, attr->port_num));
}

static int fit_to_ip(struct ib_device *device, const char *verb, struct ib_global_route *grh)
{
	const union ib_gid *sgid = &grh->sgid_attr->gid;

	if (rdma_gid_is_multicast(&grh->dgid))
		return 0;
	if (rdma_gid_is_ipv4(sgid) != rdma_gid_is_ipv4(&grh->dgid))
		return ib_refuse(device, verb, -EINVAL,
				 "dgid %pI6c and source GID %pI6c are not of one IP version",
				 grh->dgid.raw, sgid->raw);

	/* Programs written for InfiniBand ask for one hop, and expect IP to route all the same. */
	if (grh->hop_limit <= 1)
		grh->hop_limit = IPDEFTTL;
	return 0;
}

static int ask_ip_for_mac(struct ib_device *device, const char *verb, struct rdma_ah_attr *attr)
{
	struct ib_global_route *grh = &attr->grh;
	struct net_device *ndev;
	struct ib_hop hop;
	int err;

	scoped_guard(rcu) {
		ndev = rdma_read_gid_attr_ndev_rcu(grh->sgid_attr);
		if (IS_ERR(ndev))
			return ib_refuse(device, verb, -ENODEV,
					 "the source address, %pI6c, has gone",
					 grh->sgid_attr->gid.raw);
		dev_hold(ndev);
	}
	err = ib_hop_await(ndev, rdma_gid_in6(&grh->sgid_attr->gid), rdma_gid_in6(&grh->dgid),
			   NEIGHBOUR_TIMEOUT, &hop);
	dev_put(ndev);
	if (err)
		return ib_refuse(device, verb, err, "dgid %pI6c %s from source GID %pI6c",
				 grh->dgid.raw,
				 err == -ETIMEDOUT ? "does not answer" : "has no route",
				 grh->sgid_attr->gid.raw);

	dev_put(hop.ndev);
	memcpy(attr->roce.dmac, hop.hw_addr, ETH_ALEN);
	grh->hop_limit = hop.hoplimit;
	return 0;
}

static int find_mac(struct ib_device *device, const char *verb, struct rdma_ah_attr *attr,
		    bool may_sleep)
{
	const union ib_gid *dgid = &attr->grh.dgid;
	const struct in6_addr *ip = rdma_gid_in6(dgid);
	u8 *mac = attr->roce.dmac;

	if (rdma_gid_is_multicast(dgid)) {
		if (rdma_gid_is_ipv4(dgid))
			ip_eth_mc_map(ip->s6_addr32[3], mac);
		else
			ipv6_eth_mc_map(ip, mac);
		return 0;
	}

	/* Version 1 works without IP: a link-local GID is the EUI-64 of the MAC. */
	if (attr->grh.sgid_attr->gid_type == IB_GID_TYPE_ROCE &&
	    ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL) {
		memcpy(mac, &dgid->raw[8], 3);
		memcpy(mac + 3, &dgid->raw[13], 3);
		mac[0] ^= 0x02;
		return 0;
	}

	if (!may_sleep)
		return ib_refuse(device, verb, -EINVAL,
				 "dgid %pI6c comes without a MAC, from a caller that cannot wait",
				 dgid->raw);
	return ask_ip_for_mac(device, verb, attr);
}

/*
 * Checks and completes the core's own copy of a consumer's address. The
 * reference that the copy came with is not ours; on success it has one that is,
 * for rdma_destroy_ah_attr().
 */
int ib_resolve_ah_attr(struct ib_device *device, const char *verb,
		       const struct ib_ucontext *context, struct rdma_ah_attr *attr,
		       bool may_sleep)
{
	const struct ib_gid_attr *sgid;
	enum rdma_ah_attr_type type;
	int err;

	err = ib_check_port(device, verb, attr->port_num) ?:
	      ib_check_max(device, verb, attr, sl, MAX_SL);
	if (err)
		return err;

	type = rdma_ah_find_type(device, attr->port_num);
	if (type == RDMA_AH_ATTR_TYPE_ROCE && attr->type != type)
		attr->roce = (struct roce_ah_attr) {};
	attr->type = type;

	if (!(attr->ah_flags & IB_AH_GRH)) {
		attr->grh.sgid_attr = NULL;
		if (!rdma_is_grh_required(device, attr->port_num))
			return 0;
		return ib_refuse(device, verb, -EINVAL,
				 "is_global is 0, but RoCE port %u needs a GRH: name a GID index",
				 attr->port_num);
	}

	sgid = get_source_gid(device, verb, context, attr);
	if (IS_ERR(sgid))
		return PTR_ERR(sgid);
	attr->grh.sgid_attr = sgid;
	attr->grh.sgid_index = sgid->index;
	attr->grh.flow_label &= IB_GRH_FLOWLABEL_MASK;

	if (sgid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP)
		err = fit_to_ip(device, verb, &attr->grh);
	if (!err && type == RDMA_AH_ATTR_TYPE_ROCE && is_zero_ether_addr(attr->roce.dmac) &&
	    device->attrs.kernel_cap_flags & IBK_NEEDS_DMAC)
		err = find_mac(device, verb, attr, may_sleep);
	if (err)
		rdma_destroy_ah_attr(attr);
	return err;
}

static struct ib_ah *make_ah(struct ib_pd *pd, const struct rdma_ah_attr *attr, gfp_t gfp,
			     struct ib_udata *udata)
{
	struct ib_device *device = pd->device;
	struct ib_ah *ah;
	int err;

	if (!device->ops.create_ah)
		return ERR_PTR(ib_refuse_absent(device, "create_ah"));

	ah = ib_object_reserve(device, IB_RES_AH, ib_udata_context(udata), pd->res.module, gfp);
	if (IS_ERR(ah))
		return ah;
	ah->device = device;
	ah->pd = pd;
	ah->attr = *attr;

	err = ib_resolve_ah_attr(device, "create_ah", ah->res.context, &ah->attr,
				 gfpflags_allow_blocking(gfp));
	if (err)
		goto free;
	err = device->ops.create_ah(ah, udata);
	if (err)
		goto put_gid;
	atomic_inc(&pd->usecnt);
	return ah;

put_gid:
	rdma_destroy_ah_attr(&ah->attr);
free:
	ib_object_free(device, &ah->res);
	return ERR_PTR(err);
}

/* Any context, unless @flags has %RDMA_CREATE_AH_SLEEPABLE. */
struct ib_ah *rdma_create_ah(struct ib_pd *pd, struct rdma_ah_attr *attr, u32 flags)
{
	return make_ah(pd, attr, flags & RDMA_CREATE_AH_SLEEPABLE ? GFP_KERNEL : GFP_ATOMIC, NULL);
}
EXPORT_SYMBOL_GPL(rdma_create_ah);

struct ib_ah *ib_create_ah_user(struct ib_pd *pd, struct rdma_ah_attr *attr,
				struct ib_udata *udata)
{
	return make_ah(pd, attr, GFP_KERNEL, udata);
}
EXPORT_SYMBOL_NS_GPL(ib_create_ah_user, IB_CORE_PRIVATE);

/* The answer names its source GID by index, and holds no reference. */
int rdma_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = ah->attr;
	attr->grh.sgid_attr = NULL;
	return 0;
}
EXPORT_SYMBOL_GPL(rdma_query_ah);

/* Any context, for an AH of the kernel's. */
void rdma_destroy_ah(struct ib_ah *ah, u32 flags)
{
	ah->device->ops.destroy_ah(ah);
	/* The pointer stays, for a provider that is still reading it under RCU. */
	if (ah->attr.grh.sgid_attr)
		rdma_put_gid_attr(ah->attr.grh.sgid_attr);
	atomic_dec(&ah->pd->usecnt);
	ib_object_free(ah->device, &ah->res);
}
EXPORT_SYMBOL_GPL(rdma_destroy_ah);

struct arrival {
	union ib_gid sender;
	union ib_gid receiver;
	enum ib_gid_type type;
	u32 flow_label;
	u8 traffic_class;
	u16 vlan_id;
};

/*
 * Some adapters do not say which headers a datagram had. They put an IPv4 header
 * into the end of @grh, and may leave the start as an earlier datagram had it.
 */
enum rdma_network_type ib_roce_network_of(const struct ib_wc *wc, const struct ib_grh *grh)
{
	const struct iphdr *ip = &container_of(grh, union rdma_network_hdr, ibgrh)->roce4grh;
	bool could_be_grh = be32_to_cpu(grh->version_tclass_flow) >> GRH_VERSION_SHIFT == 6;

	if (wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		return wc->network_hdr_type;
	if (ip->version == IPVERSION && ip->ihl == sizeof(*ip) / 4 && ip->protocol == IPPROTO_UDP &&
	    (!could_be_grh || !ip_fast_csum(ip, ip->ihl)))
		return RDMA_NETWORK_IPV4;
	return grh->next_hdr == IPPROTO_UDP ? RDMA_NETWORK_IPV6 : RDMA_NETWORK_ROCE_V1;
}

static void parse_arrival(struct arrival *arrival, enum rdma_network_type network,
			  const struct ib_grh *grh)
{
	const struct iphdr *ip = &container_of(grh, union rdma_network_hdr, ibgrh)->roce4grh;
	u32 word;

	arrival->type = ib_network_to_gid_type(network);
	if (network == RDMA_NETWORK_IPV4) {
		ipv6_addr_set_v4mapped(ip->saddr, (struct in6_addr *)&arrival->sender);
		ipv6_addr_set_v4mapped(ip->daddr, (struct in6_addr *)&arrival->receiver);
		arrival->traffic_class = ip->tos;
		return;
	}
	word = be32_to_cpu(grh->version_tclass_flow);
	arrival->sender = grh->sgid;
	arrival->receiver = grh->dgid;
	arrival->flow_label = word & IB_GRH_FLOWLABEL_MASK;
	arrival->traffic_class = FIELD_GET(GRH_TRAFFIC_CLASS, word);
}

static bool took_arrival(const union ib_gid *gid, const struct ib_gid_attr *attr, void *context)
{
	const struct arrival *arrival = context;
	u16 vlan_id;

	if (attr->gid_type != arrival->type)
		return false;
	return attr->gid_type == IB_GID_TYPE_IB ||
	       (!rdma_read_gid_l2_fields(attr, &vlan_id, NULL) && vlan_id == arrival->vlan_id);
}

static const struct ib_gid_attr *get_receiver_gid(struct ib_device *device, u32 port,
						  const struct ib_wc *wc, struct arrival *arrival)
{
	if (wc->wc_flags & IB_WC_WITH_SGID_INDEX)
		return rdma_get_gid_attr(device, port, wc->sgid_index);
	if (arrival->type == IB_GID_TYPE_IB &&
	    arrival->receiver.global.interface_id == SA_WELL_KNOWN_GUID)
		return rdma_get_gid_attr(device, port, 0);

	arrival->vlan_id = wc->wc_flags & IB_WC_WITH_VLAN ? wc->vlan_id : IB_NO_VLAN;
	return rdma_find_gid_by_filter(device, &arrival->receiver, port, took_arrival, arrival);
}

/**
 * ib_init_ah_attr_from_wc() - make the address of a datagram's sender
 * @device: the device that received it
 * @port: the port that received it
 * @wc: its completion
 * @grh: the 40 bytes ahead of it; read if @wc has %IB_WC_GRH
 * @attr: the address. On success, release it with rdma_destroy_ah_attr().
 *
 * Context: any.
 * Return: 0, or a negative errno if it was not sent to a GID of the port.
 */
int ib_init_ah_attr_from_wc(struct ib_device *device, u32 port, const struct ib_wc *wc,
			    const struct ib_grh *grh, struct rdma_ah_attr *attr)
{
	enum rdma_network_type network = RDMA_NETWORK_IB;
	const struct ib_gid_attr *sgid;
	struct arrival arrival = {};

	if (ib_check_port(device, "init_ah_attr_from_wc", port))
		return -EINVAL;

	*attr = (struct rdma_ah_attr) {
		.type = rdma_ah_find_type(device, port),
		.port_num = port,
		.sl = wc->sl,
	};
	rdma_ah_set_dlid(attr, wc->slid);
	rdma_ah_set_path_bits(attr, wc->dlid_path_bits);
	if (!(wc->wc_flags & IB_WC_GRH))
		return rdma_is_grh_required(device, port) ? -EPROTOTYPE : 0;

	if (rdma_protocol_roce(device, port)) {
		network = ib_roce_network_of(wc, grh);
		if (wc->wc_flags & IB_WC_WITH_SMAC)
			memcpy(attr->roce.dmac, wc->smac, ETH_ALEN);
	}
	parse_arrival(&arrival, network, grh);

	sgid = get_receiver_gid(device, port, wc, &arrival);
	if (IS_ERR(sgid))
		return PTR_ERR(sgid);
	rdma_move_grh_sgid_attr(attr, &arrival.sender, arrival.flow_label, REPLY_HOP_LIMIT,
				arrival.traffic_class, sgid);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_init_ah_attr_from_wc);

/* May sleep. */
struct ib_ah *ib_create_ah_from_wc(struct ib_pd *pd, const struct ib_wc *wc,
				   const struct ib_grh *grh, u32 port)
{
	struct rdma_ah_attr attr;
	struct ib_ah *ah;
	int err = ib_init_ah_attr_from_wc(pd->device, port, wc, grh, &attr);

	if (err)
		return ERR_PTR(err);
	ah = make_ah(pd, &attr, GFP_KERNEL, NULL);
	rdma_destroy_ah_attr(&attr);
	return ah;
}
EXPORT_SYMBOL_GPL(ib_create_ah_from_wc);
