/* SPDX-License-Identifier: GPL-2.0 */
/* The packets of the reliable multi-packet protocol, and the windows at its two ends. */
#ifndef _CORE_MAD_RMPP_H
#define _CORE_MAD_RMPP_H

#include <rdma/ib_mad.h>

/* How many segments a receiver invites at a time. */
#define RMPP_WINDOW	64

static inline const struct ib_rmpp_hdr *rmpp_hdr(const struct ib_mad *mad)
{
	return &((const struct ib_rmpp_mad *)mad)->rmpp_hdr;
}

static inline bool rmpp_is_active(const struct ib_mad *mad)
{
	return ib_is_mad_class_rmpp(mad->mad_hdr.mgmt_class) &&
	       ib_get_rmpp_flags(rmpp_hdr(mad)) & IB_MGMT_RMPP_FLAG_ACTIVE;
}

u8 rmpp_check(const struct ib_mad *mad);
void rmpp_build_data(struct ib_mad *out, const void *message, u32 data_len, u32 segment);
void rmpp_build_ack(struct ib_mad *out, const struct ib_mad *in, u32 segment, u32 window);
void rmpp_build_abort(struct ib_mad *out, const struct ib_mad *in, u8 status);

/* Segments are numbered from 1. */
struct rmpp_sender {
	u32 segments;	/* in the message */
	u32 acked;	/* the receiver has all up to here */
	u32 window;	/* the last that it has invited */
	u32 next;	/* the next to send */
};

enum rmpp_ack_verdict {
	RMPP_ACK_STALE,
	RMPP_ACK_PROGRESS,
	RMPP_ACK_COMPLETE,
	RMPP_ACK_TOO_BIG,
};

void rmpp_sender_init(struct rmpp_sender *sender, u8 mgmt_class, u32 data_len, u32 window);
enum rmpp_ack_verdict rmpp_sender_ack(struct rmpp_sender *sender, const struct ib_mad *ack);

static inline bool rmpp_sender_may_send(const struct rmpp_sender *sender)
{
	return sender->next <= min(sender->window, sender->segments);
}

static inline bool rmpp_sender_done(const struct rmpp_sender *sender)
{
	return sender->acked == sender->segments;
}

static inline void rmpp_sender_rewind(struct rmpp_sender *sender)
{
	sender->next = sender->acked + 1;
}

struct rmpp_receiver {
	u32 received;	/* we have all up to here */
	u32 window;	/* the last that we have invited */
	bool complete;
};

#define RMPP_RECEIVER_INIT	((struct rmpp_receiver) { .window = 1 })

struct rmpp_data_verdict {
	bool keep;	/* it is the next segment */
	bool ack;	/* the sender is to be told of the receiver's state */
};

struct rmpp_data_verdict rmpp_receiver_data(struct rmpp_receiver *receiver,
					    const struct ib_mad *mad);
u32 rmpp_data_len(const struct ib_mad *mad);

#endif
