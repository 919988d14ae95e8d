// SPDX-License-Identifier: GPL-2.0
#include <linux/ip.h>
#include <linux/tcp.h>

#include "tests/kunit/cxgb4/peer.h"
#include "tests/kunit/mock/net.h"

static __be32 about_peer(u8 opcode)
{
	return cpu_to_be32(MK_OPCODE_TID(opcode, PEER_TID));
}

struct consumer *peer_find(struct card *card, const char *address)
{
	struct kunit *test = card->test;
	struct consumer *client = consumer_create(test, card->net, RDMA_PS_TCP);
	struct sockaddr *peer = test_sockaddr(test, address, SERVICE_PORT);

	KUNIT_ASSERT_EQ(test, rdma_resolve_addr(client->id, NULL, peer, 60000), 0);
	NEXT(test, client, ADDR_RESOLVED);
	KUNIT_ASSERT_EQ(test, rdma_resolve_route(client->id, 60000), 0);
	NEXT(test, client, ROUTE_RESOLVED);
	return client;
}

void peer_hear_open(struct card *card, const void *open)
{
	const struct cpl_act_establish news = {
		.ot.opcode_tid = about_peer(CPL_ACT_ESTABLISH),
		.tos_atid = cpu_to_be32(GET_TID((const struct cpl_act_open_req *)open)),
		.snd_isn = cpu_to_be32(1000),
		.rcv_isn = cpu_to_be32(2000),
	};

	atomic_inc(&card->held);
	card_say(card, &news, sizeof(news));
	SENT(card, FW_FLOWC_WR);
}

void peer_connect(struct card *card, struct consumer *client)
{
	KUNIT_ASSERT_EQ(card->test, rdma_connect(client->id, consumer_param(card->test, "hi")), 0);
	peer_hear_open(card, SENT(card, CPL(ACT_OPEN_REQ)));
	SENT(card, FW_OFLD_TX_DATA_WR);
	PEER_SENDS(card, PEER_REPLY);
	SENT(card, FW_RI_INIT_WR);
	NEXT(card->test, client, ESTABLISHED);
}

void peer_syn(struct card *card, u16 port)
{
	struct {
		struct cpl_pass_accept_req head;
		struct ethhdr ethernet;
		struct iphdr ip;
		struct tcphdr tcp;
	} __packed __aligned(4) news = {
		.head.ot.opcode_tid = about_peer(CPL_PASS_ACCEPT_REQ),
		.ip.version = 4,
		.ip.saddr = test_net_parse(card->test, PEER_IPV4).s6_addr32[3],
		.ip.daddr = test_net_parse(card->test, CARD_IPV4).s6_addr32[3],
		.tcp = { .source = htons(50000), .dest = htons(port), .syn = 1 },
	};
	u32 lengths = ETH_HDR_LEN_V(ETH_HLEN) | IP_HDR_LEN_V(sizeof(news.ip));
	unsigned long listener = 0;

	if (is_t6(card->lld.adapter_type))
		lengths = T6_ETH_HDR_LEN_V(ETH_HLEN) | T6_IP_HDR_LEN_V(sizeof(news.ip));
	news.head.hdr_len = cpu_to_be32(lengths);
	xa_find(&card->rnic->listeners, &listener, ULONG_MAX, XA_PRESENT);
	news.head.tos_stid = cpu_to_be32(PASS_OPEN_TID_V(listener));

	atomic_inc(&card->held);
	card_say(card, &news, sizeof(news));
}

void peer_ack(struct card *card)
{
	const struct cpl_pass_establish news = { .ot.opcode_tid = about_peer(CPL_PASS_ESTABLISH) };

	card_say(card, &news, sizeof(news));
}

void peer_send(struct card *card, const void *data, size_t len)
{
	struct cpl_rx_data *news = kunit_kzalloc(card->test, sizeof(*news) + len, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(card->test, news);
	news->ot.opcode_tid = about_peer(CPL_RX_DATA);
	news->len = cpu_to_be16(len);
	memcpy(news + 1, data, len);
	card_say(card, news, sizeof(*news) + len);
}

void peer_signal(struct card *card, u8 opcode, u32 word)
{
	const __be32 news[] = { about_peer(opcode), cpu_to_be32(word) };

	card_say(card, news, sizeof(news));
}
