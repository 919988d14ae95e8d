/* SPDX-License-Identifier: GPL-2.0 */
/* The counters that QPs name, and the transport's diagnostic counters. */
#ifndef CX3_COUNTERS_H
#define CX3_COUNTERS_H

#include "port.h"

/* Each is its offset in DIAG_RPRT's mailbox. */
enum diag_counter {
	DIAG_RQ_LOCAL_LENGTH		= 0x00,
	DIAG_SQ_LOCAL_LENGTH		= 0x04,
	DIAG_RQ_LOCAL_QP_OPERATION	= 0x08,
	DIAG_SQ_LOCAL_QP_OPERATION	= 0x0c,
	DIAG_RQ_LOCAL_PROTECTION	= 0x18,
	DIAG_SQ_LOCAL_PROTECTION	= 0x1c,
	DIAG_RQ_FLUSHED			= 0x20,
	DIAG_SQ_FLUSHED			= 0x24,
	DIAG_SQ_WINDOW_BIND		= 0x2c,
	DIAG_SQ_BAD_RESPONSE		= 0x34,
	DIAG_SQ_REMOTE_INVALID_REQUEST	= 0x44,
	DIAG_RQ_REMOTE_INVALID_REQUEST	= 0x48,
	DIAG_SQ_REMOTE_ACCESS		= 0x4c,
	DIAG_RQ_REMOTE_ACCESS		= 0x50,
	DIAG_SQ_REMOTE_OPERATION	= 0x54,
	DIAG_SQ_RETRIES_EXCEEDED	= 0x5c,
	DIAG_SQ_RNR_RETRIES_EXCEEDED	= 0x64,
	DIAG_RQ_RNR			= 0x68,
	DIAG_SQ_RNR			= 0x6c,
	DIAG_RQ_OUT_OF_SEQUENCE		= 0x100,
	DIAG_SQ_OUT_OF_SEQUENCE		= 0x104,
	DIAG_RQ_UD_DISCARDED		= 0x118,
	DIAG_RQ_DUPLICATE		= 0x130,
	DIAG_SQ_TIMEOUT			= 0x134,
	DIAG_CQ_OVERRUN			= 0x1a0,
	DIAG_END			= 0x1a4,
};

/* Count for the device, and for @port unless that is NULL. */
void diag_count(struct device *dev, const struct port *port, enum diag_counter counter);

/* Count a packet in a QP's counter. An @index out of range counts nothing. */
void counter_sent(struct device *dev, u32 index, size_t bytes);
void counter_received(struct device *dev, u32 index, size_t bytes);

extern const struct command_spec counter_commands[];

void counters_open(struct device *dev);
void counters_close(struct device *dev);

#endif
