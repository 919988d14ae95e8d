// SPDX-License-Identifier: GPL-2.0
/* The requests of UD QPs, with the offloads of IP over InfiniBand. */
#include <linux/etherdevice.h>
#include <linux/ip.h>
#include <linux/tcp.h>
#include <net/checksum.h>
#include <net/ipv6.h>

#include "script.h"

#define MSS		1000
#define SLOT		5000
#define GROUP_LID	0xc001

struct headers {
	__be16 protocol, reserved;
	struct iphdr ip;
	struct tcphdr tcp;
	u8 options[40];
};

static size_t fill_headers(struct headers *headers, size_t options, size_t payload)
{
	size_t tcp = sizeof(headers->tcp) + options;

	*headers = (struct headers){
		.protocol = htons(ETH_P_IP),
		.ip = { .version = 4, .ihl = 5, .ttl = 64, .protocol = IPPROTO_TCP,
			.tot_len = htons(sizeof(headers->ip) + tcp + payload) },
		.tcp = { .source = htons(1), .dest = htons(2), .doff = tcp / 4, .ack = 1 },
	};
	headers->ip.saddr = htonl(0x0a000001);
	headers->ip.daddr = htonl(0x0a000002);
	headers->tcp.check = ~csum_tcpudp_magic(headers->ip.saddr, headers->ip.daddr, tcp + payload,
						IPPROTO_TCP, 0);
	return offsetof(struct headers, options) + options;
}

/* The device's verdict on the checksums, and the kernel's. */
static const struct headers *expect_segment(const struct script *script, size_t size)
{
	struct ib_wc wc = expect(script->receive_cq, IB_WC_SUCCESS);
	const struct headers *got = (void *)script->buffer + wc.wr_id + sizeof(struct ib_grh);
	size_t tcp = size - offsetof(struct headers, tcp);

	CHECK(wc.byte_len == sizeof(struct ib_grh) + size && wc.wc_flags & IB_WC_IP_CSUM_OK);
	CHECK(!ip_fast_csum(&got->ip, got->ip.ihl));
	CHECK(!csum_tcpudp_magic(got->ip.saddr, got->ip.daddr, tcp, IPPROTO_TCP,
				 csum_partial(&got->tcp, tcp, 0)));
	return got;
}

static void run_checksum(const struct pair *pair, struct ib_ud_wr *wr)
{
	struct script *script = pair->script;
	size_t size = fill_headers((struct headers *)script->buffer, 0, 500) + 500;

	step(script, pair->group, "no-checksum");
	wr->wr.opcode = IB_WR_SEND;
	CHECK(!(exchange(pair, &wr->wr, size).wc_flags & IB_WC_IP_CSUM_OK));
	step(script, pair->group, "checksum");
	wr->wr.send_flags = IB_SEND_IP_CSUM;
	post_receive(script, pair->receiver, TARGET);
	post(pair, &wr->wr, size);
	expect_segment(script, size);
}

static void run_segmentation(const struct pair *pair, struct ib_ud_wr *wr, size_t options)
{
	struct script *script = pair->script;
	size_t payload = 2 * MSS + 500;
	struct headers headers;

	step(script, pair->group, options ? "segmentation-long-header" : "segmentation");
	wr->wr.opcode = IB_WR_LSO;
	wr->header = &headers;
	wr->hlen = fill_headers(&headers, options, payload);
	wr->mss = MSS;
	for (int i = 0; i < 3; i++)
		post_receive(script, pair->receiver, TARGET + i * SLOT);
	CHECK(post(pair, &wr->wr, payload).opcode == IB_WC_LSO);
	for (size_t done = 0; done < payload; done += MSS) {
		size_t size = min_t(size_t, payload - done, MSS);
		const struct headers *got = expect_segment(script, wr->hlen + size);

		CHECK(ntohl(got->tcp.seq) == done);
		CHECK(!memcmp((u8 *)got + wr->hlen, script->buffer + done, size));
	}
	wr->header = NULL;
}

/* Both QPs are in the group, and the sender has asked not to hear itself. */
static void run_multicast(const struct pair *pair)
{
	union ib_gid group = { .raw = { 0xff, 0x12, 0x40, 0x1b, [15] = 1 } };
	struct ib_ud_wr wr = { .wr.opcode = IB_WR_SEND, .remote_qpn = 0xffffff,
			       .remote_qkey = QKEY };
	struct script *script = pair->script;
	struct rdma_ah_attr attr = script->here;
	const struct ib_global_route *own = rdma_ah_read_grh(&script->here);
	static const u8 mac[] = { 0x33, 0x33, 0, 0, 0, 1 };
	struct ib_wc wc;

	/* An IPv4 source cannot reach an IPv6 group. */
	if (ipv6_addr_v4mapped((struct in6_addr *)own->dgid.raw))
		return;
	step(script, pair->group, "attach");
	CHECK(!ib_attach_mcast(pair->sender, &group, GROUP_LID));
	CHECK(!ib_attach_mcast(pair->receiver, &group, GROUP_LID));
	step(script, pair->group, "multicast");
	rdma_ah_set_grh(&attr, &group, 0x12345, own->sgid_index, 1, 0x20);
	if (script->infiniband)
		rdma_ah_set_dlid(&attr, GROUP_LID);
	else
		ether_addr_copy(attr.roce.dmac, mac);
	wr.ah = MADE(rdma_create_ah(script->pd, &attr, RDMA_CREATE_AH_SLEEPABLE));
	post_receive(script, pair->sender, TARGET + SLOT);
	CHECK(exchange(pair, &wr.wr, 200).wc_flags & IB_WC_GRH);
	rdma_destroy_ah(wr.ah, RDMA_DESTROY_AH_SLEEPABLE);
	step(script, pair->group, "detach");
	CHECK(!ib_detach_mcast(pair->sender, &group, GROUP_LID));
	CHECK(!ib_detach_mcast(pair->receiver, &group, GROUP_LID));
	CHECK(!ib_poll_cq(script->receive_cq, 1, &wc));
}

void run_datagrams(struct script *script)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_UD,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.create_flags = IB_QP_CREATE_IPOIB_UD_LSO | IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK,
	};
	struct pair pair = open_pair(script, "ud", attr);
	struct ib_ud_wr wr = { .remote_qpn = pair.receiver->qp_num, .remote_qkey = QKEY };
	struct rdma_ah_attr here = script->here;

	wr.ah = MADE(rdma_create_ah(script->pd, &here, RDMA_CREATE_AH_SLEEPABLE));
	run_sends(&pair, &wr.wr);
	if (script->infiniband) {
		run_checksum(&pair, &wr);
		run_segmentation(&pair, &wr, 0);
		run_segmentation(&pair, &wr, 40);
	}
	rdma_destroy_ah(wr.ah, RDMA_DESTROY_AH_SLEEPABLE);
	run_multicast(&pair);
	close_pair(&pair);
}
