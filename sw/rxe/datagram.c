// SPDX-License-Identifier: GPL-2.0
/* What is particular to UD QPs and QP1. */

#include <linux/if_vlan.h>

#include "engine.h"

static u32 own_qkey(const struct rxe_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_GSI ? IB_QP1_QKEY : qp->attr.qkey;
}

/* Fills in the destination of a request, and returns its path; NULL if it has no valid one. */
const struct rxe_path *rxe_address_datagram(struct rxe_qp *qp, const struct rxe_wqe *wqe,
					    struct rxe_header *h)
{
	const struct rxe_ah *ah = wqe->ud.ah;

	if (!ah) {
		ah = xa_load(&rxe_of(qp)->handles, wqe->ud.ah_number);
		if (!ah || ah->ibah.pd != qp->ibqp.pd)
			return NULL;
	}
	h->dest_qpn = wqe->ud.qpn & IB_QPN_MASK;
	h->src_qpn = qp->ibqp.qp_num;
	h->qkey = wqe->ud.qkey & IB_QP_SET_QKEY ? own_qkey(qp) : wqe->ud.qkey;
	return &ah->path;
}

static void describe_origin(const struct rxe_packet *packet, struct ib_wc *wc)
{
	const struct net_device *ndev = packet->local->ndev;

	wc->src_qp = packet->header.src_qpn;
	wc->wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE | IB_WC_WITH_SGID_INDEX;
	wc->sgid_index = packet->local->index;
	wc->network_hdr_type = ipv6_addr_v4mapped(&packet->source) ? RDMA_NETWORK_IPV4 :
								     RDMA_NETWORK_IPV6;
	if (IS_ENABLED(CONFIG_VLAN_8021Q) && is_vlan_dev(ndev)) {
		wc->wc_flags |= IB_WC_WITH_VLAN;
		wc->vlan_id = vlan_dev_vlan_id(ndev);
	}
}

/* Anyone can send a datagram, so nothing in one may fail the QP. */
void rxe_receive_datagram(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	const struct rxe_header *h = &packet->header;
	unsigned int ip_len = skb_network_header_len(packet->skb);
	u8 network[sizeof(union rdma_network_hdr)] = {};
	struct rxe_copy head = { .from = network };
	struct rxe_copy data = { .skb = packet->skb, .offset = rxe_payload_offset(packet) };
	struct ib_wc wc = { .byte_len = sizeof(network) + h->payload_len };
	int err;

	if (h->qkey != own_qkey(qp)) {
		rxe_count(rxe_of(qp), RXE_DROP_QKEY);
		return;
	}
	if (!rxe_receive_take(qp)) {
		rxe_count(rxe_of(qp), RXE_DROP_NO_RECEIVE);
		return;
	}

	memcpy(network + sizeof(network) - ip_len, skb_network_header(packet->skb), ip_len);
	err = rxe_receive_fill(qp, sizeof(network), h->payload_len, &data) ?:
	      rxe_receive_fill(qp, 0, sizeof(network), &head);
	if (err == -EMSGSIZE)
		rxe_count(rxe_of(qp), RXE_DROP_TOO_LONG);
	if (err)
		return;

	describe_origin(packet, &wc);
	rxe_receive_done(qp, packet, &wc);
}
