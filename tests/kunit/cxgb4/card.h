/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the provider sees of cxgb4 and an adapter: a record of its messages and doorbells, and
 * answers to those that it waits for. There is one card at a time. Failures abort the test.
 */
#ifndef _TESTS_CXGB4_CARD_H
#define _TESTS_CXGB4_CARD_H

#include <kunit/test.h>

#include "hw/cxgb4/conn.h"

#include <l2t.h>
#include <t4_msg.h>

#define CARD_IPV4		"192.0.2.1"
#define CARD_IPV6		"2001:db8::1"
#define CARD_TIDS		16
#define CARD_FIRST_QUEUE	1024
#define CARD_QUEUES		64
#define CARD_RECEIVE_QUEUE	9
#define CARD_FILTER_TUPLE	0x1234
#define CARD_DOORBELL_SIZE	128

/* A message's kind is its work request's opcode, or that of the CPL message in it. */
#define CPL(opcode)		(0x100 | CPL_##opcode)

/* @slot: the request itself was written, and not @value. */
struct doorbell {
	void __iomem *where;
	u32 value;
	bool slot;
};

/**
 * struct card - an adapter with one port, in a namespace of its own
 * @test: its user
 * @net: that namespace
 * @port: has %CARD_IPV4 and %CARD_IPV6, and needs no ARP
 * @lld: what the provider is told, with the members down to @hop
 * @has: see @lld
 * @tids: see @lld
 * @tid_table: see @lld
 * @hop: see @lld
 * @registers: T4's two
 * @bar2: the doorbells of later chips
 * @handle: the provider's
 * @rnic: what the provider has made of it; stays readable after removal
 * @held: ids and table entries that the provider has not given back
 * @sent: its messages about connections
 * @commands: its other messages
 * @deaf: it does not answer those about connections
 * @firmware_status: in the answers to a QP's start and stop
 * @srq_buffer: in the answer to a question for the TCB
 * @dma_stopped: by the provider
 * @doorbell: the latest
 * @doorbells: how many there were
 * @synced: the producer index that each queue was last set to, plus 1
 */
struct card {
	struct kunit *test;
	struct net *net;
	struct net_device *port;
	struct cxgb4_lld_info lld;
	struct cxgb4_virt_res has;
	struct tid_info tids;
	void *tid_table[CARD_TIDS];
	struct l2t_entry hop;
	u32 registers[2];
	u8 bar2[CARD_QUEUES * CARD_DOORBELL_SIZE];
	void *handle;
	struct rnic *rnic;

	atomic_t held;
	struct sk_buff_head sent;
	struct sk_buff_head commands;
	bool deaf;
	u8 firmware_status;
	u32 srq_buffer;
	bool dma_stopped;
	struct doorbell doorbell;
	unsigned int doorbells;
	u16 synced[CARD_QUEUES];
};

/* The card goes when the test ends, and whatever the provider still holds then fails the test. */
struct card *card_plug(struct kunit *test, enum chip_type chip);
void card_report(struct card *card, enum cxgb4_state state);
void card_control(struct card *card, enum cxgb4_control change);

/* Returns at once. After an error, cxgb4 would bring the message again. */
int card_deliver(const void *message, size_t len);

/* Returns once the provider has dealt with the message. */
void card_say(struct card *card, const void *message, size_t len);

/* What the firmware says of a request, if the card is not deaf. */
void card_answer(const void *cookie, u8 status);

/* The provider's next message about a connection, which must be of @kind. */
void *card_take(struct card *card, int kind, int line);
#define SENT(card, kind)	card_take(card, kind, __LINE__)
#define EXPECT_SILENCE(test, card) \
	KUNIT_EXPECT_EQ(test, skb_queue_len(&(card)->sent), 0)

/* Has every deadline pass. */
void card_time_out(struct card *card);

/* The parameters of a test that runs on each chip, whose value is an &enum chip_type. */
const void *card_chips_gen_params(const void *previous, char *description);

#endif
