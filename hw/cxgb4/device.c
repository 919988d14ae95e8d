// SPDX-License-Identifier: GPL-2.0
/* What an RNIC and its ports are, its user contexts and PDs, and its table of verbs. */
#include <linux/module.h>
#include <uapi/rdma/cxgb4-abi.h>

#include "conn.h"
#include "cq.h"
#include "mr.h"
#include "qp.h"
#include "settings.h"
#include "srq.h"

/* The most requests that the adapter's table for a receive queue can hold. */
#define MAX_RECEIVE_TABLE	8192

static int rnic_query_device(struct ib_device *device, struct ib_device_attr *attr)
{
	struct rnic *rnic = to_rnic(device);
	const struct cxgb4_lld_info *lld = &rnic->lld;
	const struct rnic_pool *pools = rnic->pools.of;
	u32 queues = pools[RNIC_DOORBELL_PAGES].size * rnic->pools.queues_a_page;
	u16 depth = rnic_mpa_settings(lld->max_ordird_qp).max_depth;

	*attr = (struct ib_device_attr) {
		.fw_ver = lld->fw_vers,
		.sys_image_guid = device->node_guid,
		.vendor_id = lld->pdev->vendor,
		.vendor_part_id = lld->pdev->device,
		.hw_ver = CHELSIO_CHIP_RELEASE(rnic_chip(rnic)),
		.device_cap_flags = rnic_fast_registration ? IB_DEVICE_MEM_MGT_EXTENSIONS : 0,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,

		.max_pd = pools[RNIC_PDS].size,
		.max_cq = queues,
		.max_cqe = RNIC_MAX_CQ_ENTRIES - 2,

		.max_qp = queues / 2,
		.max_qp_wr = MAX_RECEIVE_TABLE - lld->sge_egrstatuspagesize / RNIC_SLOT - 1,
		.max_send_sge = RNIC_MAX_SEND_SGE,
		.max_recv_sge = RNIC_MAX_RECV_SGE,
		.max_sge_rd = 1,
		.max_inline_data = RNIC_MAX_INLINE,
		.max_qp_rd_atom = depth,
		.max_qp_init_rd_atom = depth,
		.max_res_rd_atom = lld->max_ird_adapter,

		/* The library sizes a table by STag index with this, so it counts index 0 too. */
		.max_mr = pools[RNIC_STAGS].first + pools[RNIC_STAGS].size,
		.max_mr_size = is_t6(rnic_chip(rnic)) ? U64_MAX - 1 : SZ_8G - 1,
		.page_size_cap = GENMASK(27, 12),
		.max_fast_reg_page_list_len = lld->ulptx_memwrite_dsgl && rnic_fetch_lists ?
					      RNIC_MAX_FETCHED_PAGES : RNIC_MAX_INLINE_PAGES,
	};
	if (device->ops.create_srq) {
		attr->max_srq = pools[RNIC_SRQS].size;
		attr->max_srq_wr = attr->max_qp_wr;
		attr->max_srq_sge = RNIC_MAX_RECV_SGE;
	}
	return 0;
}

static int rnic_get_port_immutable(struct ib_device *device, u32 port,
				   struct ib_port_immutable *immutable)
{
	immutable->protocols = IB_PROTOCOL_IWARP;
	immutable->gid_tbl_len = 1;
	return 0;
}

static struct net_device *netdev_of(struct ib_device *device, u32 port)
{
	return to_rnic(device)->lld.ports[port - 1];
}

static bool is_up(const struct net_device *ndev)
{
	return netif_running(ndev) && netif_carrier_ok(ndev);
}

static int rnic_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	struct net_device *ndev = netdev_of(device, port);
	bool up = is_up(ndev);

	attr->state = up ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = up ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->phys_mtu = READ_ONCE(ndev->mtu);
	attr->active_mtu = ib_mtu_int_to_enum(attr->phys_mtu);
	attr->max_mtu = IB_MTU_4096;
	attr->max_msg_sz = U32_MAX;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	ib_speed_of_mbps(up ? READ_ONCE(netdev2pinfo(ndev)->link_cfg.speed) : 0,
			 &attr->active_speed, &attr->active_width);
	return 0;
}

static int rnic_query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	memcpy(gid, netdev_of(device, port)->dev_addr, ETH_ALEN);
	return 0;
}

/* @ndev may be any interface. Events before registration and after removal go nowhere. */
void rnic_netdev_event(struct rnic *rnic, const struct net_device *ndev, unsigned long change)
{
	struct ib_event event = { .device = &rnic->ib };
	u32 port;

	guard(spinlock)(&rnic->ports_lock);
	rdma_for_each_port(&rnic->ib, port) {
		if (netdev_of(&rnic->ib, port) != ndev)
			continue;
		if (change == NETDEV_CHANGEADDR)
			event.event = IB_EVENT_GID_CHANGE;
		else if (is_up(ndev) != test_bit(port, &rnic->ports_up))
			event.event = __test_and_change_bit(port, &rnic->ports_up) ?
				      IB_EVENT_PORT_ERR : IB_EVENT_PORT_ACTIVE;
		else
			break;
		event.element.port_num = port;
		ib_dispatch_event(&event);
	}
}

static void rnic_get_dev_fw_str(struct ib_device *device, char *str)
{
	__be32 version = cpu_to_be32(to_rnic(device)->lld.fw_vers);
	const u8 *part = (const u8 *)&version;

	snprintf(str, IB_FW_VERSION_NAME_MAX, "%u.%u.%u.%u", part[0], part[1], part[2], part[3]);
}

static int rnic_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct c4iw_alloc_ucontext_resp response = { .status_page_size = PAGE_SIZE };
	const size_t len = offsetofend(typeof(response), status_page_size);
	struct rnic_context *context = to_rnic_context(ibcontext);
	struct rnic *rnic = to_rnic(ibcontext->device);
	const struct ib_mmap_io status = {
		.kind = IB_MMAP_COHERENT,
		.cpu = rnic->status,
		.dma = rnic->status_dma,
		.size = PAGE_SIZE,
		.read_only = true,
	};
	int err;

	rnic_queue_ids_init(&context->queue_ids);
	if (udata->outlen < len)
		return 0;

	err = ib_mmap_offer_io(ibcontext, &status, &context->status_offset);
	if (err)
		return err;
	response.status_page_key = context->status_offset;
	err = ib_copy_to_udata(udata, &response, len);
	if (err)
		ib_mmap_withdraw(ibcontext, context->status_offset);
	return err;
}

static void rnic_dealloc_ucontext(struct ib_ucontext *ibcontext)
{
	struct rnic_context *context = to_rnic_context(ibcontext);

	if (context->status_offset)
		ib_mmap_withdraw(ibcontext, context->status_offset);
	rnic_queue_ids_exit(to_rnic(ibcontext->device), &context->queue_ids);
}

static void rnic_dealloc_pd(struct ib_pd *ibpd)
{
	rnic_pool_give(to_rnic(ibpd->device), RNIC_PDS, 1, rnic_pd_id(ibpd));
}

static int rnic_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct rnic_pd *pd = container_of(ibpd, struct rnic_pd, ib);
	struct c4iw_alloc_pd_resp response;
	int err = rnic_pool_take(to_rnic(ibpd->device), RNIC_PDS, "alloc_pd", 1, &pd->id);

	if (err || !udata)
		return err;
	response.pdid = pd->id;
	err = ib_copy_to_udata(udata, &response, sizeof(response));
	if (err)
		rnic_dealloc_pd(ibpd);
	return err;
}

const struct ib_provider_ops rnic_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_CXGB4,
	.uverbs_abi_ver = C4IW_UVERBS_ABI_VERSION,
	IB_OBJECT_SIZE(ib_ucontext, rnic_context, ib),
	IB_OBJECT_SIZE(ib_pd, rnic_pd, ib),
	IB_OBJECT_SIZE(ib_cq, rnic_cq, ib),
	IB_OBJECT_SIZE(ib_qp, rnic_qp, ib),
	IB_OBJECT_SIZE(ib_srq, rnic_srq, ib),
	IB_OBJECT_SIZE(ib_mr, rnic_mr, ib),

	.query_device = rnic_query_device,
	.get_port_immutable = rnic_get_port_immutable,
	.query_port = rnic_query_port,
	.query_gid = rnic_query_gid,
	.get_dev_fw_str = rnic_get_dev_fw_str,
	.device_groups = rnic_sysfs_groups,
	.iw_cm = &rnic_cm_ops,

	.alloc_ucontext = rnic_alloc_ucontext,
	.dealloc_ucontext = rnic_dealloc_ucontext,
	.alloc_pd = rnic_alloc_pd,
	.dealloc_pd = rnic_dealloc_pd,

	.create_cq = rnic_create_cq,
	.destroy_cq = rnic_destroy_cq,
	.poll_cq = rnic_poll_cq,
	.req_notify_cq = rnic_req_notify_cq,

	.create_qp = rnic_create_qp,
	.modify_qp = rnic_modify_qp,
	.query_qp = rnic_query_qp,
	.destroy_qp = rnic_destroy_qp,
	.post_send = rnic_post_send,
	.post_recv = rnic_post_recv,

	.create_srq = rnic_create_srq,
	.modify_srq = rnic_modify_srq,
	.query_srq = rnic_query_srq,
	.destroy_srq = rnic_destroy_srq,
	.post_srq_recv = rnic_post_srq_recv,

	.get_dma_mr = rnic_get_dma_mr,
	.reg_user_mr = rnic_reg_user_mr,
	.alloc_mr = rnic_alloc_mr,
	.map_mr_sg = rnic_map_mr_sg,
	.dereg_mr = rnic_dereg_mr,
};
