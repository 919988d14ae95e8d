// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>

#include "tests/kunit/cxgb4/card.h"
#include "tests/kunit/mock/net.h"

#include <clip_tbl.h>
#include <t4_tcb.h>

#define RESPONSE_ROOM	(64 - sizeof(struct rss_header) - sizeof(struct rsp_ctrl))

static const struct cxgb4_uld_info *provider;
static struct card *plugged;

static int take_id(void)
{
	static atomic_t last;

	atomic_inc(&plugged->held);
	return atomic_inc_return(&last) % 1024;
}

/* As from cxgb4's interrupt: a short message is in the response, and a long one in a page. */
int card_deliver(const void *message, size_t len)
{
	struct page *page = alloc_page(GFP_KERNEL | __GFP_NOFAIL);
	struct pkt_gl buffers = { .frags = { { page, 0, len } }, .nfrags = 1 };
	__be64 response[8] = {};
	int err;

	*(u8 *)response = *(const u8 *)message;
	memcpy(len > RESPONSE_ROOM ? page_address(page) : &response[1], message, len);
	local_bh_disable();
	err = provider->rx_handler(plugged->handle, response,
				   len > RESPONSE_ROOM ? &buffers : NULL);
	local_bh_enable();
	put_page(page);
	return err;
}

void card_answer(const void *cookie, u8 status)
{
	struct cpl_fw6_msg answer = { .opcode = CPL_FW6_MSG, .type = FW6_TYPE_WR_RPL };

	answer.data[0] = cpu_to_be64(status << 8);
	memcpy(&answer.data[1], cookie, sizeof(answer.data[1]));
	card_deliver(&answer, sizeof(answer));
}

static int answer_plainly(u8 opcode, u32 id)
{
	struct cpl_pass_open_rpl answer = { { cpu_to_be32(MK_OPCODE_TID(opcode, id)) } };

	card_deliver(&answer, sizeof(answer));
	return 0;
}

static void answer_with_tcb(u32 tid)
{
	struct {
		struct cpl_get_tcb_rpl head;
		__be64 tcb[16];
	} answer = { { { cpu_to_be32(MK_OPCODE_TID(CPL_GET_TCB_RPL, tid)) } } };

	static_assert(TCB_RQ_START_W == 30);
	answer.tcb[0] = cpu_to_be64(plugged->srq_buffer);
	card_deliver(&answer, sizeof(answer));
}

static int kind_of(const struct sk_buff *skb)
{
	const struct cpl_tid_release *start = (const void *)skb->data;

	return skb->data[0] == FW_TP_WR ? 0x100 | start->ot.opcode : skb->data[0];
}

int cxgb4_ofld_send(struct net_device *dev, struct sk_buff *skb)
{
	const struct cpl_tid_release start = *(const struct cpl_tid_release *)skb->data;
	bool wants_answer = be32_to_cpu(start.wr.wr_hi) & FW_WR_COMPL_F;
	int kind = kind_of(skb);

	if (kind == FW_OFLD_TX_DATA_WR)
		KUNIT_EXPECT_LE(plugged->test, skb->len, MAX_IMM_OFLD_TX_DATA_WR_LEN);
	if (kind == CPL(RX_DATA_ACK)) {
		consume_skb(skb);
	} else if (kind == FW_RI_RES_WR || kind == FW_ULPTX_WR) {
		skb_queue_tail(&plugged->commands, skb);
		if (wants_answer)
			card_answer(&start.wr.wr_lo, 0);
	} else {
		skb_queue_tail(&plugged->sent, skb);
	}

	if (plugged->deaf)
		return 0;
	if (kind == FW_RI_INIT_WR && wants_answer)
		card_answer(&start.wr.wr_lo, plugged->firmware_status);
	else if (kind == CPL(ABORT_REQ))
		answer_plainly(CPL_ABORT_RPL_RSS, GET_TID(&start));
	else if (kind == CPL(GET_TCB))
		answer_with_tcb(GET_TID(&start));
	return 0;
}

int cxgb4_l2t_send(struct net_device *dev, struct sk_buff *skb, struct l2t_entry *hop)
{
	return cxgb4_ofld_send(dev, skb);
}

int cxgb4_create_server(const struct net_device *dev, unsigned int id, __be32 ip, __be16 port,
			__be16 vlan, unsigned int queue)
{
	return answer_plainly(CPL_PASS_OPEN_RPL, id);
}

int cxgb4_create_server6(const struct net_device *dev, unsigned int id, const struct in6_addr *ip,
			 __be16 port, unsigned int queue)
{
	return answer_plainly(CPL_PASS_OPEN_RPL, id);
}

int cxgb4_remove_server(const struct net_device *dev, unsigned int id, unsigned int queue, bool v6)
{
	return answer_plainly(CPL_CLOSE_LISTSRV_RPL, id);
}

int cxgb4_alloc_atid(struct tid_info *tids, void *owner)
{
	return take_id();
}

int cxgb4_alloc_stid(struct tid_info *tids, int family, void *owner)
{
	return take_id();
}

struct l2t_entry *cxgb4_l2t_get(struct l2t_data *table, struct neighbour *neighbour,
				const struct net_device *port, unsigned int priority)
{
	atomic_inc(&plugged->held);
	return &plugged->hop;
}

int cxgb4_clip_get(const struct net_device *dev, const u32 *ip, u8 v6)
{
	atomic_inc(&plugged->held);
	return 0;
}

void cxgb4_free_atid(struct tid_info *tids, unsigned int id)
{
	atomic_dec(&plugged->held);
}

void cxgb4_free_stid(struct tid_info *tids, unsigned int id, int family)
{
	atomic_dec(&plugged->held);
}

/* Whoever names a tid to the provider has counted it as held. */
void cxgb4_remove_tid(struct tid_info *tids, unsigned int queue, unsigned int tid,
		      unsigned short family)
{
	atomic_dec(&plugged->held);
}

void cxgb4_l2t_release(struct l2t_entry *hop)
{
	atomic_dec(&plugged->held);
}

void cxgb4_clip_release(const struct net_device *dev, const u32 *ip, u8 v6)
{
	atomic_dec(&plugged->held);
}

u64 cxgb4_select_ntuple(struct net_device *dev, const struct l2t_entry *hop)
{
	return CARD_FILTER_TUPLE;
}

unsigned int cxgb4_port_chan(const struct net_device *dev)
{
	return 0;
}

unsigned int cxgb4_port_idx(const struct net_device *dev)
{
	return 0;
}

unsigned int cxgb4_best_aligned_mtu(const unsigned short *mtus, unsigned short headers,
				    unsigned short most, unsigned short alignment,
				    unsigned int *index)
{
	*index = 0;
	return mtus[0];
}

void cxgb4_get_tcp_stats(struct pci_dev *pci, struct tp_tcp_stats *v4, struct tp_tcp_stats *v6)
{
	*v4 = (struct tp_tcp_stats) {};
	*v6 = *v4;
}

int cxgb4_bar2_sge_qregs(struct net_device *dev, unsigned int id, enum cxgb4_bar2_qtype kind,
			 int user, u64 *offset, unsigned int *id_there)
{
	if (is_t4(plugged->lld.adapter_type) && !user)
		return -EINVAL;
	*offset = (id - CARD_FIRST_QUEUE) * CARD_DOORBELL_SIZE;
	*id_there = 0;
	return 0;
}

unsigned int cxgb4_dbfifo_count(const struct net_device *dev, int low_priority)
{
	return 0;
}

int cxgb4_flush_eq_cache(struct net_device *dev)
{
	return 0;
}

int cxgb4_sync_txq_pidx(struct net_device *dev, u16 id, u16 producer, u16 size)
{
	plugged->synced[id - CARD_FIRST_QUEUE] = producer + 1;
	return 0;
}

void cxgb4_register_uld(enum cxgb4_uld kind, const struct cxgb4_uld_info *info)
{
	provider = info;
}

int cxgb4_unregister_uld(enum cxgb4_uld kind)
{
	return 0;
}

void __iomem *card_map(phys_addr_t start, size_t len)
{
	atomic_inc(&plugged->held);
	return (void __iomem __force *)plugged->bar2;
}

void card_unmap(void __iomem *start)
{
	atomic_dec(&plugged->held);
}

void card_stop_dma(struct pci_dev *pci)
{
	plugged->dma_stopped = true;
}

void card_write(u32 value, void __iomem *where)
{
	plugged->doorbell = (struct doorbell) { where, value };
	plugged->doorbells++;
}

void card_write_slot(void __iomem *where, const void *slot, size_t words)
{
	plugged->doorbell = (struct doorbell) { where, .slot = true };
	plugged->doorbells++;
}

static netdev_tx_t drop_packet(struct sk_buff *skb, struct net_device *dev)
{
	dev_consume_skb_any(skb);
	return NETDEV_TX_OK;
}

KUNIT_DEFINE_ACTION_WRAPPER(remove_port, unregister_netdev, struct net_device *);

static void add_port(struct kunit *test, struct card *card)
{
	static const struct net_device_ops ops = { .ndo_start_xmit = drop_packet };
	struct net_device *port = alloc_etherdev(sizeof(struct port_info));
	int err;

	KUNIT_ASSERT_NOT_NULL(test, port);
	card->net = test_net_namespace(test);
	card->port = port;
	dev_net_set(port, card->net);
	eth_hw_addr_random(port);
	port->netdev_ops = &ops;
	port->flags |= IFF_NOARP;
	port->priv_flags |= IFF_NO_QUEUE;
	port->needs_free_netdev = true;
	KUNIT_ASSERT_EQ(test, register_netdev(port), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_port, port), 0);

	rtnl_lock();
	err = dev_open(card->net->loopback_dev, NULL) ?: dev_open(port, NULL);
	rtnl_unlock();
	KUNIT_ASSERT_EQ(test, err, 0);
	test_net_add_address(test, port, CARD_IPV4);
	test_net_add_address(test, port, CARD_IPV6);
}

static void free_function(struct device *dev)
{
	kfree(to_pci_dev(dev));
}

KUNIT_DEFINE_ACTION_WRAPPER(remove_function, device_unregister, struct device *);

static struct pci_dev *add_function(struct kunit *test)
{
	struct pci_dev *pci = kzalloc(sizeof(*pci), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, pci);
	pci->resource[2] = DEFINE_RES_MEM(SZ_1M, sizeof_field(struct card, bar2));
	pci->dma_mask = DMA_BIT_MASK(64);
	pci->dev.dma_mask = &pci->dma_mask;
	pci->dev.coherent_dma_mask = pci->dma_mask;
	pci->dev.dma_parms = &pci->dma_parms;
	pci->dev.init_name = "cxgb4-card";
	pci->dev.release = free_function;
	KUNIT_ASSERT_EQ(test, device_register(&pci->dev), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_function, &pci->dev), 0);
	return pci;
}

static void describe(struct card *card, struct pci_dev *pci, enum chip_type chip)
{
	static const unsigned short mtus[16] = { ETH_DATA_LEN }, queue = CARD_RECEIVE_QUEUE;

	card->has = (struct cxgb4_virt_res) {
		.stag = { SZ_1M, SZ_4K },
		.pbl = { SZ_2M, SZ_64K },
		.rq = { SZ_4M, SZ_64K },
		.srq = { 0, is_t6(chip) ? 4 : 0 },
		.qp = { CARD_FIRST_QUEUE, CARD_QUEUES },
		.cq = { CARD_FIRST_QUEUE, CARD_QUEUES },
	};
	card->tids.tid_tab = card->tid_table;
	card->tids.ntids = CARD_TIDS;
	card->hop.vlan = CPL_L2T_VLAN_NONE;
	card->lld = (struct cxgb4_lld_info) {
		.pdev = pci,
		.adapter_type = chip,
		.tids = &card->tids,
		.vr = &card->has,
		.ports = &card->port,
		.mtus = mtus,
		.rxq_ids = &queue,
		.ciq_ids = &queue,
		.nports = 1, .nchan = 1, .nrxq = 1, .ntxq = 1, .nciq = 1,
		.udb_density = 8, .ucq_density = 8,
		.sge_host_page_size = PAGE_SIZE,
		.sge_egrstatuspagesize = 64,
		.db_reg = (void __iomem __force *)&card->registers[0],
		.gts_reg = (void __iomem __force *)&card->registers[1],
		.max_ordird_qp = 64,
		.max_ird_adapter = 64,
		.ulptx_memwrite_dsgl = !is_t4(chip),
	};
}

static void unplug(void *data)
{
	struct card *card = data;

	card_report(card, CXGB4_STATE_DETACH);
	KUNIT_EXPECT_EQ(card->test, atomic_read(&card->held), 0);
	if (card->rnic) {
		for (int kind = 0; kind < RNIC_POOLS; kind++)
			KUNIT_EXPECT_EQ(card->test, card->rnic->pools.of[kind].used, 0);
		put_device(&card->rnic->ib.dev);
	}
	skb_queue_purge(&card->sent);
	skb_queue_purge(&card->commands);
	plugged = NULL;
}

struct card *card_plug(struct kunit *test, enum chip_type chip)
{
	struct card *card = kunit_kzalloc(test, sizeof(*card), GFP_KERNEL);
	struct ib_device *device = NULL;

	KUNIT_ASSERT_NOT_NULL(test, card);
	card->test = test;
	skb_queue_head_init(&card->sent);
	skb_queue_head_init(&card->commands);
	add_port(test, card);
	describe(card, add_function(test), chip);

	plugged = card;
	card->handle = provider->add(&card->lld);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, card->handle);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, unplug, card), 0);
	card_report(card, CXGB4_STATE_UP);
	for (int tries = 0; !device && tries < 500; tries++) {
		msleep(20);
		device = ib_device_get_by_netdev(card->port, RDMA_DRIVER_CXGB4);
	}
	KUNIT_ASSERT_NOT_NULL(test, device);
	card->rnic = to_rnic(device);
	get_device(&device->dev);
	ib_device_put(device);
	flush_work(card->rnic->changed);
	return card;
}

void card_report(struct card *card, enum cxgb4_state state)
{
	if (state == CXGB4_STATE_UP)
		rtnl_lock();
	provider->state_change(card->handle, state);
	if (state == CXGB4_STATE_UP)
		rtnl_unlock();
}

void card_control(struct card *card, enum cxgb4_control change)
{
	provider->control(card->handle, change);
}

/* An answer of ours may have queued it again. */
static void let_provider_finish(struct card *card)
{
	while (flush_work(&card->rnic->inbox_work))
		;
}

void card_say(struct card *card, const void *message, size_t len)
{
	card_deliver(message, len);
	let_provider_finish(card);
}

KUNIT_DEFINE_ACTION_WRAPPER(free_message, consume_skb, struct sk_buff *);

void *card_take(struct card *card, int kind, int line)
{
	struct sk_buff *skb;

	let_provider_finish(card);
	skb = skb_dequeue(&card->sent);
	KUNIT_ASSERT_NOT_NULL_MSG(card->test, skb, "line %d: nothing was sent", line);
	KUNIT_ASSERT_EQ(card->test, kunit_add_action_or_reset(card->test, free_message, skb), 0);
	KUNIT_ASSERT_EQ_MSG(card->test, kind_of(skb), kind, "line %d", line);
	return skb->data;
}

void card_time_out(struct card *card)
{
	struct rnic_conn *conn;

	scoped_guard(mutex, &card->rnic->lock) {
		list_for_each_entry(conn, &card->rnic->timed, in_timed)
			conn->deadline = jiffies;
	}
	flush_delayed_work(&card->rnic->clock);
	let_provider_finish(card);
}

const void *card_chips_gen_params(const void *previous, char *description)
{
	static const enum chip_type chips[] = { T4_A2, T5_A1, T6_A0 };
	const enum chip_type *chip = previous ? (const enum chip_type *)previous + 1 : chips;

	if (chip == chips + ARRAY_SIZE(chips))
		return NULL;
	snprintf(description, KUNIT_PARAM_DESC_SIZE, "T%d", CHELSIO_CHIP_VERSION(*chip));
	return chip;
}
