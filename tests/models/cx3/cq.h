/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues. */
#ifndef CX3_CQ_H
#define CX3_CQ_H

#include "cmd.h"

enum cqe_opcode {
	/* A send's completion has the opcode of its work request. */
	CQE_RECV_WRITE_IMM	= 0x00,
	CQE_RECV_SEND		= 0x01,
	CQE_RECV_SEND_IMM	= 0x02,
	CQE_RECV_SEND_INVAL	= 0x03,
	CQE_RESIZE		= 0x16,
	CQE_ERROR		= 0x1e,
};

enum cqe_syndrome {
	SYNDROME_NONE			= 0x00,
	SYNDROME_LOCAL_LENGTH		= 0x01,
	SYNDROME_LOCAL_QP_OPERATION	= 0x02,
	SYNDROME_LOCAL_PROTECTION	= 0x04,
	SYNDROME_FLUSHED		= 0x05,
	SYNDROME_WINDOW_BIND		= 0x06,
	SYNDROME_BAD_RESPONSE		= 0x10,
	SYNDROME_LOCAL_ACCESS		= 0x11,
	SYNDROME_REMOTE_INVALID_REQUEST	= 0x12,
	SYNDROME_REMOTE_ACCESS		= 0x13,
	SYNDROME_REMOTE_OPERATION	= 0x14,
	SYNDROME_RETRIES_EXCEEDED	= 0x15,
	SYNDROME_RNR_RETRIES_EXCEEDED	= 0x16,
	SYNDROME_REMOTE_ABORTED		= 0x22,
};

/* The status of a received IP packet. */
enum {
	CQE_STATUS_IPV4		= 1 << 6,
	CQE_STATUS_IPV4_FRAGMENT = 1 << 7,
	CQE_STATUS_IPV6		= 1 << 8,
	CQE_STATUS_IPV4_OPTIONS	= 1 << 9,
	CQE_STATUS_TCP		= 1 << 10,
	CQE_STATUS_UDP		= 1 << 11,
	CQE_STATUS_IP_OK	= 1 << 12,
};

/**
 * struct completion - a CQE, in host byte order
 * @qpn: the QP that completes
 * @is_send: it is the send queue's
 * @opcode: an enum cqe_opcode or a work request's; CQE_ERROR is implied by @syndrome
 * @syndrome: nonzero for an error, of which only @qpn, @is_send and @wqe_index count
 * @solicited: it wakes a CQ that is armed for solicited completions, as errors do
 * @wqe_index: the work request's
 * @byte_count: bytes received or read
 * @immediate: immediate data, the key invalidated, the P_Key index or the RSS hash
 * @has_grh: the packet had a GRH
 * @path_bits: the low bits of the LID that it was sent to
 * @remote_qpn: the sender
 * @sl_vid: the SL in the top four bits, or the VLAN tag
 * @has_vlan: @sl_vid is a VLAN tag
 * @has_smac: @smac takes the place of @remote_lid and @status
 * @smac: the sender's MAC address
 * @remote_lid: the sender's LID
 * @status: CQE_STATUS bits
 * @checksum: 0xffff if the TCP or UDP checksum was right
 */
struct completion {
	u32 qpn;
	bool is_send;
	u8 opcode;
	u8 syndrome;
	bool solicited;
	u16 wqe_index;
	u32 byte_count;
	u32 immediate;
	bool has_grh;
	u8 path_bits;
	u32 remote_qpn;
	u16 sl_vid;
	bool has_vlan;
	bool has_smac;
	u8 smac[6];
	u16 remote_lid;
	u16 status;
	u16 checksum;
};

struct cq;

/* Hold a CQ for a QP; NULL if there is none. Destroying a held CQ is a violation. */
struct cq *cq_get(struct device *dev, u32 cqn);
void cq_put(struct cq *cq);

/*
 * False if the CQ has overrun, now or before. The CQ's own event has then been
 * raised, and the caller moves its QP to the error state.
 */
bool cq_complete(struct cq *cq, const struct completion *completion);

extern const struct command_spec cq_commands[];

void cqs_open(struct device *dev);
void cqs_close(struct device *dev);
/* The two words of the doorbell that arms a CQ. */
void cq_doorbell(struct device *dev, u32 uar, u32 request, u32 consumer);

#endif
