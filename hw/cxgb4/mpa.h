/* SPDX-License-Identifier: GPL-2.0 */
/* The MPA handshake of RFC 5044 and RFC 6581: its frames, and what two sides agree on. */
#ifndef _CXGB4_MPA_H
#define _CXGB4_MPA_H

#include <linux/bits.h>
#include <linux/limits.h>
#include <linux/types.h>

#define MPA_HEADER_LEN		20
#define MPA_DEPTHS_LEN		4
/* The RFC allows 512 bytes of private data, but rdma_cm counts them in a byte. */
#define MPA_MAX_FRAME		(MPA_HEADER_LEN + MPA_DEPTHS_LEN + U8_MAX)

/* In peer-to-peer mode, the empty message with which the initiator says "ready to receive". */
enum mpa_rtr {
	MPA_RTR_NONE,
	MPA_RTR_WRITE = BIT(0),
	MPA_RTR_READ = BIT(1),
};

/**
 * struct mpa_frame - a request or a reply
 * @revision: 1 or 2
 * @reply: it is a reply
 * @reject: the reply declines
 * @crc: its sender wants CRCs
 * @markers: its sender wants to receive markers
 * @enhanced: it has the next three
 * @ird: its sender's
 * @ord: likewise
 * @rtr: a mask of &enum mpa_rtr; none outside peer-to-peer mode
 * @data: the consumer's private data
 * @data_len: in bytes
 */
struct mpa_frame {
	u8 revision;
	bool reply;
	bool reject;
	bool crc;
	bool markers;
	bool enhanced;
	u16 ird;
	u16 ord;
	u8 rtr;
	const u8 *data;
	u8 data_len;
};

/* What this side wants. @rtr is its one choice, and @max_depth its limit on IRD and ORD. */
struct mpa_policy {
	u8 revision;
	bool crc;
	bool markers;
	enum mpa_rtr rtr;
	u16 max_depth;
};

/* What the QP is started with. @objection is a TERMINATE code if we cannot go along, else 0. */
struct mpa_agreement {
	bool initiator;
	bool crc;
	bool send_markers;
	bool receive_markers;
	enum mpa_rtr rtr;
	u16 ird;
	u16 ord;
	u8 objection;
};

#define MPA_OBJECT_TO_IRD	0x06
#define MPA_OBJECT_TO_RTR	0x07

/* Writes up to %MPA_MAX_FRAME bytes, and returns how many. */
size_t mpa_build(u8 *buffer, const struct mpa_frame *frame);

/* Returns 0, -EAGAIN if there is more to come, or -EPROTO with @fault in words. */
int mpa_parse(const u8 *buffer, size_t len, bool reply, u8 max_revision, struct mpa_frame *frame,
	      const char **fault);

/* These leave the private data to the caller. @ird and @ord are the consumer's. */
struct mpa_frame mpa_request(const struct mpa_policy *policy, u16 ird, u16 ord);
struct mpa_frame mpa_rejection(const struct mpa_policy *policy, const struct mpa_frame *request);
struct mpa_frame mpa_acceptance(const struct mpa_frame *request, const struct mpa_agreement *deal);
struct mpa_agreement mpa_accept(const struct mpa_policy *policy, const struct mpa_frame *request,
				u16 ird, u16 ord);
struct mpa_agreement mpa_conclude(const struct mpa_policy *policy, const struct mpa_frame *request,
				  const struct mpa_frame *reply);

#endif
