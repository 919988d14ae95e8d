/* SPDX-License-Identifier: GPL-2.0 */
/* An FPDU: MPA's frame (RFC 5044) around a DDP segment (RFC 5041) of RDMAP (RFC 5040). */
#ifndef T5_IWARP_H
#define T5_IWARP_H

#include "t5.h"

enum {
	FPDU_LENGTH_SIZE	= 2,
	FPDU_CRC_SIZE		= 4,
	TAGGED_HEADER_SIZE	= 14,
	UNTAGGED_HEADER_SIZE	= 18,
	READ_REQUEST_SIZE	= 28,
	IWARP_VERSION		= 1,
};

/* RDMAP's opcodes are those of enum fw_ri_wr_opcode up to FW_RI_TERMINATE. */
enum {
	DDP_TAGGED		= BITS8(0, 7, 7),
	DDP_LAST		= BITS8(0, 6, 6),
	DDP_VERSION		= BITS8(0, 1, 0),
	RDMAP_VERSION		= BITS8(1, 7, 6),
	RDMAP_OPCODE		= BITS8(1, 3, 0),
	DDP_STAG		= BYTES(2, 4),	/* untagged: the one to invalidate */
	DDP_TAGGED_OFFSET	= BYTES(6, 8),
	DDP_QUEUE		= BYTES(6, 4),
	DDP_MSN			= BYTES(10, 4),
	DDP_MESSAGE_OFFSET	= BYTES(14, 4),

	READ_SINK_STAG		= BYTES(0, 4),
	READ_SINK_OFFSET	= BYTES(4, 8),
	READ_SIZE		= BYTES(12, 4),
	READ_SOURCE_STAG	= BYTES(16, 4),
	READ_SOURCE_OFFSET	= BYTES(20, 8),
};

enum ddp_queue { QUEUE_SEND, QUEUE_READ_REQUEST, QUEUE_TERMINATE, DDP_QUEUES };

static inline bool is_tagged(u8 opcode)
{
	return opcode == FW_RI_RDMA_WRITE || opcode == FW_RI_READ_RESP;
}

static inline enum ddp_queue queue_of(u8 opcode)
{
	if (opcode == FW_RI_READ_REQ)
		return QUEUE_READ_REQUEST;
	return opcode == FW_RI_TERMINATE ? QUEUE_TERMINATE : QUEUE_SEND;
}

static inline bool invalidates(u8 opcode)
{
	return opcode == FW_RI_SEND_WITH_INV || opcode == FW_RI_SEND_WITH_SE_INV;
}

static inline size_t fpdu_size(size_t segment_size)
{
	return ALIGN(FPDU_LENGTH_SIZE + segment_size, 4U) + FPDU_CRC_SIZE;
}

#endif
