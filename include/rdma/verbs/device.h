/* SPDX-License-Identifier: GPL-2.0 */
/* A device, its limits, and what its ports can do. */
#ifndef _RDMA_VERBS_DEVICE_H
#define _RDMA_VERBS_DEVICE_H

#include <linux/device.h>
#include <linux/ethtool.h>
#include <rdma/verbs/ops.h>
#include <uapi/rdma/ib_user_verbs.h>
#include <uapi/rdma/rdma_netlink.h>
#include <uapi/rdma/rdma_user_ioctl.h>

#define IB_DEVICE_NODE_DESC_MAX	64
#define IB_FW_VERSION_NAME_MAX	ETHTOOL_FWVERS_LEN

enum rdma_transport_type {
	RDMA_TRANSPORT_IB,
	RDMA_TRANSPORT_IWARP,
};

enum ib_device_cap_flags {
	IB_DEVICE_RESIZE_MAX_WR = IB_UVERBS_DEVICE_RESIZE_MAX_WR,
	IB_DEVICE_BAD_PKEY_CNTR = IB_UVERBS_DEVICE_BAD_PKEY_CNTR,
	IB_DEVICE_BAD_QKEY_CNTR = IB_UVERBS_DEVICE_BAD_QKEY_CNTR,
	IB_DEVICE_AUTO_PATH_MIG = IB_UVERBS_DEVICE_AUTO_PATH_MIG,
	IB_DEVICE_CHANGE_PHY_PORT = IB_UVERBS_DEVICE_CHANGE_PHY_PORT,
	IB_DEVICE_UD_AV_PORT_ENFORCE = IB_UVERBS_DEVICE_UD_AV_PORT_ENFORCE,
	IB_DEVICE_CURR_QP_STATE_MOD = IB_UVERBS_DEVICE_CURR_QP_STATE_MOD,
	IB_DEVICE_SHUTDOWN_PORT = IB_UVERBS_DEVICE_SHUTDOWN_PORT,
	IB_DEVICE_PORT_ACTIVE_EVENT = IB_UVERBS_DEVICE_PORT_ACTIVE_EVENT,
	IB_DEVICE_SYS_IMAGE_GUID = IB_UVERBS_DEVICE_SYS_IMAGE_GUID,
	IB_DEVICE_RC_RNR_NAK_GEN = IB_UVERBS_DEVICE_RC_RNR_NAK_GEN,
	IB_DEVICE_SRQ_RESIZE = IB_UVERBS_DEVICE_SRQ_RESIZE,
	IB_DEVICE_MEM_WINDOW = IB_UVERBS_DEVICE_MEM_WINDOW,
	IB_DEVICE_UD_IP_CSUM = IB_UVERBS_DEVICE_UD_IP_CSUM,
	IB_DEVICE_MEM_MGT_EXTENSIONS = IB_UVERBS_DEVICE_MEM_MGT_EXTENSIONS,
	IB_DEVICE_MEM_WINDOW_TYPE_2A = IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2A,
	IB_DEVICE_MEM_WINDOW_TYPE_2B = IB_UVERBS_DEVICE_MEM_WINDOW_TYPE_2B,
	IB_DEVICE_MANAGED_FLOW_STEERING = IB_UVERBS_DEVICE_MANAGED_FLOW_STEERING,
	IB_DEVICE_FLUSH_GLOBAL = IB_UVERBS_DEVICE_FLUSH_GLOBAL,
	IB_DEVICE_FLUSH_PERSISTENT = IB_UVERBS_DEVICE_FLUSH_PERSISTENT,
	IB_DEVICE_ATOMIC_WRITE = IB_UVERBS_DEVICE_ATOMIC_WRITE,
};

/* Capabilities that user space is not told of. */
enum ib_kernel_cap_flags {
	IBK_LOCAL_DMA_LKEY = BIT(0),
	IBK_INTEGRITY_HANDOVER = BIT(1),
	IBK_SG_GAPS_REG = BIT(3),
	IBK_ALLOW_USER_UNREG = BIT(4),
	IBK_BLOCK_MULTICAST_LOOPBACK = BIT(5),
	IBK_UD_TSO = BIT(6),
	IBK_VIRTUAL_FUNCTION = BIT(7),
	IBK_RDMA_NETDEV_OPA = BIT(8),
	/* The device builds Ethernet headers, so the core fills in each RoCE address's dmac. */
	IBK_NEEDS_DMAC = BIT(9),
};

enum ib_atomic_cap {
	IB_ATOMIC_NONE,
	IB_ATOMIC_HCA,
	IB_ATOMIC_GLOB,
};

struct ib_cq_caps {
	u16 max_cq_moderation_count;
	u16 max_cq_moderation_period;
};

/* The core enforces these limits, but for the three on multicast. */
struct ib_device_attr {
	u64 fw_ver;
	__be64 sys_image_guid;
	u32 vendor_id;
	u32 vendor_part_id;
	u32 hw_ver;
	u64 device_cap_flags;
	u64 kernel_cap_flags;
	enum ib_atomic_cap atomic_cap;
	enum ib_atomic_cap masked_atomic_cap;

	int max_pd;
	int max_ah;
	u16 max_pkeys;
	u8 local_ca_ack_delay;

	int max_cq;
	int max_cqe;
	struct ib_cq_caps cq_caps;
	u64 timestamp_mask;	/* 0 unless a user's CQ can stamp its completions */
	u64 hca_core_clock;	/* of those stamps, in kHz */

	int max_qp;
	int max_qp_wr;
	int max_send_sge;
	int max_recv_sge;
	int max_sge_rd;
	u32 max_sgl_rd;
	u32 max_inline_data;
	int max_qp_rd_atom;
	int max_qp_init_rd_atom;
	int max_res_rd_atom;

	int max_srq;
	int max_srq_wr;
	int max_srq_sge;

	int max_mr;
	int max_mw;
	u64 max_mr_size;
	u64 page_size_cap;
	unsigned int max_fast_reg_page_list_len;
	unsigned int max_pi_fast_reg_page_list_len;

	int max_mcast_grp;
	int max_mcast_qp_attach;
	int max_total_mcast_qp_attach;
};

/**
 * struct ib_device - an RDMA device
 * @ops: the provider's verbs
 * @dma_device: maps memory for it; NULL if the provider uses kernel addresses
 * @attrs: its identity and limits
 * @port_immutable: indexed by port number
 * @phys_port_cnt: how many ports it has. A switch's are managed through port 0.
 * @num_comp_vectors: how many interrupts its CQs can be spread over
 * @local_dma_lkey: covers all memory, if the device has %IBK_LOCAL_DMA_LKEY
 * @node_guid: its EUI-64
 * @node_type: %RDMA_NODE_IB_CA, %RDMA_NODE_IB_SWITCH or %RDMA_NODE_RNIC
 * @index: its number in netlink
 * @name: changes on a rename, under the registry's lock; always terminated
 * @node_desc: changes under the core's lock; not terminated when full
 * @dev: its sysfs directory, whose references keep this structure allocated
 * @core: the core's own state
 *
 * Fields that name no lock are constant while the device is registered.
 */
struct ib_device {
	struct ib_provider_ops ops;
	struct device *dma_device;
	struct ib_device_attr attrs;
	struct ib_port_immutable *port_immutable;
	u32 phys_port_cnt;
	int num_comp_vectors;
	u32 local_dma_lkey;
	__be64 node_guid;
	u8 node_type;
	u32 index;
	char name[IB_DEVICE_NAME_MAX];
	char node_desc[IB_DEVICE_NODE_DESC_MAX];
	struct device dev;
	struct ib_device_core *core;
};

enum ib_device_modify_flags {
	IB_DEVICE_MODIFY_SYS_IMAGE_GUID = BIT(0),
	IB_DEVICE_MODIFY_NODE_DESC = BIT(1),
};

struct ib_device_modify {
	u64 sys_image_guid;
	char node_desc[IB_DEVICE_NODE_DESC_MAX];
};

bool ib_device_try_get(struct ib_device *device);
void ib_device_put(struct ib_device *device);
bool rdma_dev_access_netns(const struct ib_device *device, const struct net *net);
struct net_device *ib_device_get_netdev(struct ib_device *device, u32 port);
void ib_get_device_fw_str(struct ib_device *device, char *str);
int ib_modify_device(struct ib_device *device, int mask, struct ib_device_modify *modify);
int ib_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr);
int ib_modify_port(struct ib_device *device, u32 port, int mask, struct ib_port_modify *modify);
int ib_query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey);
int ib_find_pkey(struct ib_device *device, u32 port, u16 pkey, u16 *index);
int ib_find_gid(struct ib_device *device, union ib_gid *gid, u32 *port, u16 *index);

#define ibdev_printk_with(printer, ibdev, fmt, ...) \
	printer("infiniband %s: " fmt, (ibdev)->name, ##__VA_ARGS__)
#define ibdev_err(...)			ibdev_printk_with(pr_err, __VA_ARGS__)
#define ibdev_warn(...)			ibdev_printk_with(pr_warn, __VA_ARGS__)
#define ibdev_info(...)			ibdev_printk_with(pr_info, __VA_ARGS__)
#define ibdev_dbg(...)			ibdev_printk_with(pr_debug, __VA_ARGS__)
#define ibdev_err_ratelimited(...)	ibdev_printk_with(pr_err_ratelimited, __VA_ARGS__)
#define ibdev_warn_ratelimited(...)	ibdev_printk_with(pr_warn_ratelimited, __VA_ARGS__)
#define ibdev_info_ratelimited(...)	ibdev_printk_with(pr_info_ratelimited, __VA_ARGS__)

static inline int ibdev_to_node(struct ib_device *device)
{
	return device->dev.parent ? dev_to_node(device->dev.parent) : NUMA_NO_NODE;
}

static inline enum rdma_transport_type rdma_node_get_transport(unsigned int node_type)
{
	return node_type == RDMA_NODE_RNIC ? RDMA_TRANSPORT_IWARP : RDMA_TRANSPORT_IB;
}

static inline bool rdma_cap_ib_switch(const struct ib_device *device)
{
	return device->node_type == RDMA_NODE_IB_SWITCH;
}

static inline u32 rdma_start_port(const struct ib_device *device)
{
	return !rdma_cap_ib_switch(device);
}

static inline u32 rdma_end_port(const struct ib_device *device)
{
	return rdma_cap_ib_switch(device) ? 0 : device->phys_port_cnt;
}

static inline bool rdma_nth_port(const struct ib_device *device, u32 nth, u32 *port)
{
	*port = rdma_start_port(device) + nth;
	return *port <= rdma_end_port(device);
}

#define rdma_for_each_port(device, port) \
	for (u32 __nth = 0; rdma_nth_port(device, __nth, &(port)); __nth++)

static inline bool rdma_is_port_valid(const struct ib_device *device, unsigned int port)
{
	return port >= rdma_start_port(device) && port <= rdma_end_port(device);
}

/* This and the predicates below take a valid port. */
static inline bool rdma_port_speaks(const struct ib_device *device, u32 port, u32 protocols)
{
	return device->port_immutable[port].protocols & protocols;
}

static inline bool rdma_protocol_ib(const struct ib_device *device, u32 port)
{
	return rdma_port_speaks(device, port, IB_PROTOCOL_IB);
}

static inline bool rdma_protocol_roce(const struct ib_device *device, u32 port)
{
	return rdma_port_speaks(device, port, IB_PROTOCOL_ROCE);
}

static inline bool rdma_protocol_roce_eth_encap(const struct ib_device *device, u32 port)
{
	return rdma_port_speaks(device, port, IB_PROTOCOL_ROCE_V1);
}

static inline bool rdma_protocol_roce_udp_encap(const struct ib_device *device, u32 port)
{
	return rdma_port_speaks(device, port, IB_PROTOCOL_ROCE_V2);
}

static inline bool rdma_protocol_iwarp(const struct ib_device *device, u32 port)
{
	return rdma_port_speaks(device, port, IB_PROTOCOL_IWARP);
}

static inline bool rdma_ib_or_roce(const struct ib_device *device, u32 port)
{
	return !rdma_protocol_iwarp(device, port);
}

static inline bool rdma_is_grh_required(const struct ib_device *device, u32 port)
{
	return rdma_protocol_roce(device, port);
}

static inline bool rdma_cap_ib_mad(const struct ib_device *device, u32 port)
{
	return device->port_immutable[port].has_gsi;
}

static inline bool rdma_cap_ib_cm(const struct ib_device *device, u32 port)
{
	return rdma_cap_ib_mad(device, port);
}

static inline bool rdma_cap_ib_smi(const struct ib_device *device, u32 port)
{
	return rdma_cap_ib_mad(device, port) && rdma_protocol_ib(device, port);
}

static inline bool rdma_cap_ib_sa(const struct ib_device *device, u32 port)
{
	return rdma_cap_ib_smi(device, port);
}

static inline bool rdma_cap_ib_mcast(const struct ib_device *device, u32 port)
{
	return rdma_cap_ib_sa(device, port);
}

static inline bool rdma_cap_iw_cm(const struct ib_device *device, u32 port)
{
	return rdma_protocol_iwarp(device, port);
}

static inline enum rdma_link_layer rdma_port_get_link_layer(struct ib_device *device, u32 port)
{
	return rdma_protocol_ib(device, port) ? IB_LINK_LAYER_INFINIBAND : IB_LINK_LAYER_ETHERNET;
}

#endif
