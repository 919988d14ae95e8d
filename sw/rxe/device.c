// SPDX-License-Identifier: GPL-2.0
/* What a device tells the core: its verbs, its limits and the state of its port. */

#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <linux/udp.h>
#include <net/addrconf.h>

#include "ah.h"
#include "cq.h"
#include "mcast.h"
#include "net.h"
#include "qp.h"
#include "region.h"
#include "srq.h"

#define RXE_UVERBS_ABI		2
#define RXE_VENDOR_NONE		0xffffff
#define RXE_MAX_OVERHEAD	(sizeof(struct ipv6hdr) + sizeof(struct udphdr) + \
				 RXE_MAX_DATA_HEADER_LEN + RXE_ICRC_LEN)

static const char *const counter_names[RXE_COUNTERS] = {
	[RXE_SENT_PACKETS] = "sent_pkts",
	[RXE_RECEIVED_PACKETS] = "rcvd_pkts",
	[RXE_DUPLICATE_REQUESTS] = "duplicate_request",
	[RXE_EARLY_REQUESTS] = "out_of_seq_request",
	[RXE_RNR_NAKS_RECEIVED] = "rcvd_rnr_err",
	[RXE_RNR_NAKS_SENT] = "send_rnr_err",
	[RXE_SEQUENCE_NAKS_RECEIVED] = "rcvd_seq_err",
	[RXE_ACKS_DEFERRED] = "ack_deferred",
	[RXE_RETRIES_EXHAUSTED] = "retry_exceeded_err",
	[RXE_RNR_RETRIES_EXHAUSTED] = "retry_rnr_exceeded_err",
	[RXE_RETRANSMISSIONS] = "completer_retry_err",
	[RXE_SEND_ERRORS] = "send_err",
	[RXE_LINK_DOWNS] = "link_downed",
	[RXE_SENDS_COMPLETED] = "rdma_sends",
	[RXE_RECEIVES_COMPLETED] = "rdma_recvs",
	[RXE_SENT_BYTES] = "sent_bytes",
	[RXE_RECEIVED_BYTES] = "rcvd_bytes",
	[RXE_DROP_MALFORMED] = "drop_malformed",
	[RXE_DROP_ICRC] = "drop_bad_icrc",
	[RXE_DROP_PKEY] = "drop_bad_pkey",
	[RXE_DROP_QKEY] = "drop_bad_qkey",
	[RXE_DROP_NO_QP] = "drop_no_qp",
	[RXE_DROP_QP_STATE] = "drop_qp_state",
	[RXE_DROP_WRONG_PEER] = "drop_wrong_peer",
	[RXE_DROP_NO_RECEIVE] = "drop_no_receive",
	[RXE_DROP_TOO_LONG] = "drop_too_long",
	[RXE_DROP_UC_REQUEST] = "drop_uc_request",
	[RXE_DROP_EXCESS_READ] = "drop_excess_read",
	[RXE_DROP_STALE_RESPONSE] = "drop_stale_response",
	[RXE_DROP_NO_ROUTE] = "drop_no_route",
};

static u64 counter_total(struct rxe_device *rxe, enum rxe_counter counter)
{
	u64 total = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		total += READ_ONCE(per_cpu_ptr(rxe->counters, cpu)->value[counter]);
	return total;
}

static int rxe_read_port_counters(struct ib_device *ibdev, u32 port, u64 *values)
{
	for (int i = 0; i < RXE_COUNTERS; i++)
		values[i] = counter_total(to_rxe(ibdev), i);
	return 0;
}

static int rxe_query_device(struct ib_device *ibdev, struct ib_device_attr *attr)
{
	*attr = (struct ib_device_attr) {
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = RXE_VENDOR_NONE,
		.device_cap_flags = IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
				    IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_SRQ_RESIZE |
				    IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_MEM_WINDOW |
				    IB_DEVICE_MEM_WINDOW_TYPE_2B | IB_DEVICE_UD_AV_PORT_ENFORCE,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.atomic_cap = IB_ATOMIC_HCA,
		.max_pd = RXE_MAX_OBJECTS,
		.max_ah = RXE_MAX_OBJECTS,
		.max_pkeys = 1,
		.local_ca_ack_delay = 15,	/* 134 ms: the host may be busy */
		.max_cq = RXE_MAX_OBJECTS,
		.max_cqe = RXE_MAX_CQE,
		.max_qp = RXE_MAX_OBJECTS,
		.max_qp_wr = RXE_MAX_WR,
		.max_send_sge = RXE_MAX_SGE,
		.max_recv_sge = RXE_MAX_SGE,
		.max_sge_rd = RXE_MAX_SGE,
		.max_inline_data = RXE_MAX_INLINE,
		.max_qp_rd_atom = RXE_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = RXE_MAX_RD_ATOMIC,
		.max_res_rd_atom = RXE_MAX_RD_ATOMIC * RXE_MAX_OBJECTS,
		.max_srq = RXE_MAX_OBJECTS,
		.max_srq_wr = RXE_MAX_WR,
		.max_srq_sge = RXE_MAX_SGE,
		.max_mr = RXE_MAX_OBJECTS,
		.max_mw = RXE_MAX_OBJECTS,
		.max_mr_size = U64_MAX,
		.page_size_cap = GENMASK(31, 12),
		.max_fast_reg_page_list_len = RXE_MAX_FAST_REG_PAGES,
		.max_mcast_grp = RXE_MAX_GROUPS,
		.max_mcast_qp_attach = RXE_MAX_GROUP_MEMBERS,
		.max_total_mcast_qp_attach = RXE_MAX_GROUPS * RXE_MAX_GROUP_MEMBERS,
	};
	attr->device_cap_flags |= IB_DEVICE_FLUSH_GLOBAL;
	if (IS_ENABLED(CONFIG_64BIT))
		attr->device_cap_flags |= IB_DEVICE_ATOMIC_WRITE;
	return 0;
}

static int rxe_get_port_immutable(struct ib_device *ibdev, u32 port,
				  struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable) {
		.protocols = IB_PROTOCOL_ROCE_V2,
		.gid_tbl_len = IB_MAX_GID_TABLE_LEN,
		.pkey_tbl_len = 1,
		.has_gsi = true,
	};
	return 0;
}

static bool link_is_up(const struct net_device *ndev)
{
	return netif_running(ndev) && netif_carrier_ok(ndev);
}

static int rxe_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	struct net_device *ndev = ib_device_get_netdev(ibdev, port);
	struct rxe_device *rxe = to_rxe(ibdev);

	attr->state = IB_PORT_DOWN;
	attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;
	if (ndev && link_is_up(ndev)) {
		attr->state = IB_PORT_ACTIVE;
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	} else if (ndev && netif_running(ndev)) {
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	}
	dev_put(ndev);

	if (ib_get_eth_speed(ibdev, port, &attr->active_speed, &attr->active_width)) {
		attr->active_speed = IB_SPEED_SDR;
		attr->active_width = IB_WIDTH_1X;
	}
	attr->max_mtu = IB_MTU_4096;
	attr->phys_mtu = READ_ONCE(rxe->mtu);
	attr->active_mtu = ib_mtu_int_to_enum(attr->phys_mtu);
	attr->max_msg_sz = RXE_MAX_MESSAGE;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_vl_num = 1;
	attr->bad_pkey_cntr = min_t(u64, counter_total(rxe, RXE_DROP_PKEY), U16_MAX);
	attr->qkey_viol_cntr = min_t(u64, counter_total(rxe, RXE_DROP_QKEY), U16_MAX);
	return 0;
}

static int rxe_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

/* Brings the port's MTU and state into line with its interface. */
void rxe_device_follow(struct rxe_device *rxe, const struct net_device *ndev)
{
	int room = (int)ndev->mtu - (int)RXE_MAX_OVERHEAD;
	bool up = link_is_up(ndev);
	struct ib_event event = {
		.device = &rxe->ibdev,
		.element.port_num = RXE_PORT,
		.event = up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
	};

	ASSERT_RTNL();
	WRITE_ONCE(rxe->mtu, ib_mtu_enum_to_int(ib_mtu_int_to_enum(room)));

	if (!rxe->registered || rxe->active == up)
		return;
	rxe->active = up;
	if (!up)
		rxe_count(rxe, RXE_LINK_DOWNS);
	ib_dispatch_event(&event);
}

/* Contexts and protection domains need nothing beyond the core's part. */
static int rxe_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return 0;
}

static void rxe_dealloc_ucontext(struct ib_ucontext *context)
{
}

static int rxe_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static void rxe_dealloc_pd(struct ib_pd *pd)
{
}

static ssize_t parent_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct net_device *ndev = ib_device_get_netdev(rdma_device_to_ibdev(dev), RXE_PORT);
	ssize_t len;

	if (!ndev)
		return -ENODEV;
	len = sysfs_emit(buf, "%s\n", ndev->name);
	dev_put(ndev);
	return len;
}
static DEVICE_ATTR_RO(parent);

static struct attribute *device_attrs[] = {
	&dev_attr_parent.attr,
	NULL
};
ATTRIBUTE_GROUPS(device);

static const struct ib_provider_ops rxe_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_RXE,
	.uverbs_abi_ver = RXE_UVERBS_ABI,

	IB_OBJECT_SIZE(ib_ah, rxe_ah, ibah),
	IB_OBJECT_SIZE(ib_cq, rxe_cq, ibcq),
	IB_OBJECT_SIZE(ib_mr, rxe_mr, ibmr),
	IB_OBJECT_SIZE(ib_mw, rxe_mw, ibmw),
	IB_OBJECT_SIZE(ib_qp, rxe_qp, ibqp),
	IB_OBJECT_SIZE(ib_srq, rxe_srq, ibsrq),

	.query_device = rxe_query_device,
	.get_port_immutable = rxe_get_port_immutable,
	.query_port = rxe_query_port,
	.query_pkey = rxe_query_pkey,
	.release = rxe_device_release,
	.device_groups = device_groups,
	.port_counter_names = counter_names,
	.num_port_counters = RXE_COUNTERS,
	.read_port_counters = rxe_read_port_counters,
	.add_gid = rxe_add_gid,
	.del_gid = rxe_del_gid,

	.alloc_ucontext = rxe_alloc_ucontext,
	.dealloc_ucontext = rxe_dealloc_ucontext,
	.alloc_pd = rxe_alloc_pd,
	.dealloc_pd = rxe_dealloc_pd,
	.create_ah = rxe_create_ah,
	.destroy_ah = rxe_destroy_ah,

	.create_cq = rxe_create_cq,
	.resize_cq = rxe_resize_cq,
	.destroy_cq = rxe_destroy_cq,
	.poll_cq = rxe_poll_cq,
	.req_notify_cq = rxe_req_notify_cq,

	.create_qp = rxe_create_qp,
	.modify_qp = rxe_modify_qp,
	.query_qp = rxe_query_qp,
	.destroy_qp = rxe_destroy_qp,
	.post_send = rxe_post_send,
	.post_recv = rxe_post_recv,
	.ring_doorbell = rxe_ring_doorbell,
	.attach_mcast = rxe_attach_mcast,
	.detach_mcast = rxe_detach_mcast,

	.create_srq = rxe_create_srq,
	.modify_srq = rxe_modify_srq,
	.query_srq = rxe_query_srq,
	.destroy_srq = rxe_destroy_srq,
	.post_srq_recv = rxe_post_srq_recv,

	.get_dma_mr = rxe_get_dma_mr,
	.reg_user_mr = rxe_reg_user_mr,
	.rereg_user_mr = rxe_rereg_user_mr,
	.alloc_mr = rxe_alloc_mr,
	.map_mr_sg = rxe_map_mr_sg,
	.dereg_mr = rxe_dereg_mr,
	.alloc_mw = rxe_alloc_mw,
	.dealloc_mw = rxe_dealloc_mw,
};

struct rxe_device *rxe_device_alloc(const struct net_device *ndev)
{
	struct rxe_device *rxe;
	u8 mac[ETH_ALEN];

	rxe = ib_alloc_device(rxe_device, ibdev, &rxe_ops, RDMA_NODE_IB_CA, 1);
	if (!rxe)
		return NULL;
	rxe->counters = alloc_percpu(struct rxe_counters);
	if (!rxe->counters) {
		ib_dealloc_device(&rxe->ibdev);
		return NULL;
	}
	xa_init(&rxe->addresses);
	xa_init_flags(&rxe->regions, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	xa_init_flags(&rxe->handles, XA_FLAGS_ALLOC1 | XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&rxe->node);
	INIT_LIST_HEAD(&rxe->groups);

	if (ndev->addr_len == ETH_ALEN)
		memcpy(mac, ndev->dev_addr, ETH_ALEN);
	else
		eth_random_addr(mac);
	addrconf_addr_eui48((u8 *)&rxe->ibdev.node_guid, mac);
	strscpy(rxe->ibdev.node_desc, "rxe");
	rxe->ibdev.num_comp_vectors = num_possible_cpus();
	rxe->active = link_is_up(ndev);
	return rxe;
}

/* Undoes all but the allocation of the structure itself. */
void rxe_device_release(struct ib_device *ibdev)
{
	struct rxe_device *rxe = to_rxe(ibdev);

	rtnl_lock();
	rxe_link_forget(rxe);
	if (rxe->net)
		rxe_net_put(rxe->net);
	rtnl_unlock();

	/* A packet may have found one of its addresses just before that went. */
	synchronize_net();
	free_percpu(rxe->counters);
	xa_destroy(&rxe->addresses);
	xa_destroy(&rxe->regions);
	xa_destroy(&rxe->handles);
}
