// SPDX-License-Identifier: GPL-2.0
/* Telling whether two packets belong to an exchange with the same port. */
#include "core/mad/mad.h"
#include "core/verbs/verbs.h"

struct mad_peer mad_peer_of_recv(const struct mad_recv *recv)
{
	const union rdma_network_hdr *hdr = (const union rdma_network_hdr *)&recv->grh;
	struct mad_port *port = recv->qp->port;
	struct mad_peer peer = { .sgid_index = -1 };
	const struct ib_wc *wc = &recv->wc;

	if (rdma_protocol_ib(port->device, port->num))
		peer.lid = wc->slid;
	else if (wc->wc_flags & IB_WC_WITH_SGID_INDEX)
		peer.sgid_index = wc->sgid_index;

	if (rdma_protocol_roce(port->device, port->num) &&
	    ib_roce_network_of(wc, &recv->grh) == RDMA_NETWORK_IPV4)
		ipv6_addr_set_v4mapped(hdr->roce4grh.saddr, (struct in6_addr *)&peer.gid);
	else if (wc->wc_flags & IB_WC_GRH)
		peer.gid = hdr->ibgrh.sgid;
	return peer;
}

struct mad_peer mad_peer_of_send(const struct mad_send *send)
{
	const struct rdma_ah_attr *attr = &send->buf.ah->attr;
	struct mad_peer peer = { .lid = rdma_ah_get_dlid(attr), .sgid_index = -1 };

	if (attr->ah_flags & IB_AH_GRH)
		peer.gid = attr->grh.dgid;
	if (attr->type == RDMA_AH_ATTR_TYPE_ROCE)
		peer.sgid_index = attr->grh.sgid_attr->index;
	return peer;
}

/* Our own GID counts, because two namespaces may each have a peer of the same address. */
bool mad_peer_equal(const struct mad_peer *a, const struct mad_peer *b)
{
	if (a->sgid_index >= 0 && b->sgid_index >= 0 && a->sgid_index != b->sgid_index)
		return false;
	return a->lid == b->lid && rdma_gid_equal(&a->gid, &b->gid);
}
