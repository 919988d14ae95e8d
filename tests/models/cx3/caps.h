/* SPDX-License-Identifier: GPL-2.0 */
/* The adapter's limits: what the queries advertise, and what is enforced. */
#ifndef CX3_CAPS_H
#define CX3_CAPS_H

#define LOG2(power_of_two) __builtin_ctz(power_of_two)

enum {
	CAP_PORTS		= 2,
	CAP_PAGE_SHIFT		= 12,	/* ICM pages, and the unit of log_page_size */
	CAP_PAGE_SIZE		= 1 << CAP_PAGE_SHIFT,

	/* How many of each object. The firmware keeps the first few to itself. */
	CAP_LOG_QPS		= 24,
	CAP_LOG_RESERVED_QPS	= 6,
	CAP_LOG_SRQS		= 23,
	CAP_LOG_RESERVED_SRQS	= 6,
	CAP_LOG_CQS		= 24,
	CAP_LOG_RESERVED_CQS	= 7,
	CAP_LOG_EQS		= 6,
	CAP_LOG_RESERVED_EQS	= 2,
	CAP_LOG_MPTS		= 24,
	CAP_LOG_RESERVED_MPTS	= 8,
	CAP_LOG_RESERVED_MTTS	= 4,
	CAP_LOG_PDS		= 23,
	CAP_RESERVED_PDS	= 4,
	CAP_LOG_MCGS		= 16,
	CAP_LOG_QPS_PER_MCG	= 8,
	CAP_UARS		= 1024,
	CAP_RESERVED_UARS	= 1,
	CAP_VECTORS		= 64,
	CAP_COUNTERS		= 128,	/* the last is a sink that counts nothing */

	/* The bytes of ICM for one entry of each table. */
	CAP_QP_ENTRY		= 256,
	CAP_SRQ_ENTRY		= 128,
	CAP_CQ_ENTRY		= 128,
	CAP_EQ_ENTRY		= 64,
	CAP_MPT_ENTRY		= 64,
	CAP_CMPT_ENTRY		= 64,
	CAP_MTT_ENTRY		= 8,
	CAP_ALT_PATH_ENTRY	= 64,
	CAP_QP_AUX_ENTRY	= 128,
	CAP_READ_ENTRY		= 32,
	CAP_LOG_ICM		= 36,

	/* Queues and work requests. */
	CAP_LOG_WQES		= 14,
	CAP_LOG_SRQ_WQES	= 14,
	CAP_LOG_CQES		= 22,
	CAP_LOG_EQES		= 22,
	CAP_SQ_SGES		= 62,
	CAP_SQ_WQE_BYTES	= 1008,
	CAP_RQ_SGES		= 32,
	CAP_RQ_WQE_BYTES	= 512,
	CAP_LOG_MESSAGE		= 30,
	CAP_LOG_LSO		= 17,
	CAP_LOG_REQUESTER_READS	= 7,
	CAP_LOG_RESPONDER_READS	= 7,
	CAP_ACK_DELAY		= 15,
	CAP_LOG_BLUEFLAME	= 9,	/* a register's bytes; it has two halves */
	CAP_RESERVED_LKEY	= 0x700,

	/* Each port. */
	CAP_PKEYS		= 128,
	CAP_GIDS		= 128,
	CAP_MACS		= 128,
	CAP_VLANS		= 128,
	CAP_VLS			= 8,	/* besides VL15 */
	CAP_IB_MTU		= 5,	/* 4096 bytes */
	CAP_ETH_MTU		= 9900,
};

#endif
