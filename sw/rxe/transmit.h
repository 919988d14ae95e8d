/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_TRANSMIT_H
#define _RXE_TRANSMIT_H

#include <linux/skbuff.h>

struct rxe_qp;

/* A QP stops with this many packets in the host's queues, and goes on at half of it. */
#define RXE_BACKLOG_LIMIT	64

/**
 * struct rxe_transmit - a QP's packets on their way to the IP stack; under the QP's lock
 * @backlog: counts those that wait in the host's queues
 * @train: the first of those that leave together; NULL whenever the QP is unlocked
 * @number: of the latest train; the first has 1
 * @tail: where the next is attached
 * @count: how many they are
 * @limit: and may become
 * @size: of each, from its IP header on; only the last may be shorter
 * @net: where they go out
 * @submitted: the packets that ever entered @backlog
 * @gone: those that had left it by @paced_at
 * @paced_at: in jiffies
 * @pace: how many left in a jiffy before that; it falls by no more than half in each
 * @refused_at: when the host last dropped a packet, in jiffies; 0 if not lately
 */
struct rxe_transmit {
	struct rxe_backlog *backlog;
	struct sk_buff *train;
	u64 number;
	struct sk_buff **tail;
	unsigned int count;
	unsigned int limit;
	unsigned int size;
	struct net *net;
	u32 submitted;
	u32 gone;
	unsigned long paced_at;
	u32 pace;
	unsigned long refused_at;
};

/* After a packet is sent: true if it is the first to wait in this train for the owner of @mark. */
static inline bool rxe_mark_train(const struct rxe_transmit *tx, u64 *mark)
{
	if (!tx->train || *mark == tx->number)
		return false;
	*mark = tx->number;
	return true;
}

int rxe_transmit_init(struct rxe_qp *qp);
void rxe_transmit_destroy(struct rxe_qp *qp);
void rxe_transmit_exit(void);

bool rxe_transmit_has_room(struct rxe_qp *qp);
int rxe_transmit(struct rxe_qp *qp, struct net *net, struct sk_buff *skb);
int rxe_transmit_flush(struct rxe_qp *qp);

#endif
