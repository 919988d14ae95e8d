/* SPDX-License-Identifier: GPL-2.0 */
/* What the adapter's error codes mean, to the consumer and to the peer. */
#ifndef _CXGB4_FAULT_H
#define _CXGB4_FAULT_H

#include <rdma/ib_verbs.h>

/* The first 16 bits of a TERMINATE message: layer, error type and code. */
#define TERMINATE_CODE(layer, type, code)	((layer) << 12 | (type) << 8 | (code))
#define TERMINATE_RDMAP(type, code)		TERMINATE_CODE(0, type, code)
#define TERMINATE_DDP(type, code)		TERMINATE_CODE(1, type, code)
#define TERMINATE_MPA(code)			TERMINATE_CODE(2, 0, code)

#define RNIC_FAULT_FLUSHED	0x0c
#define RNIC_FAULT_SEQUENCE	0x18

struct rnic_fault {
	const char *words;
	enum ib_wc_status status;
	enum ib_event_type event;
	u16 terminate;
};

/* @code is a completion's %CQE_ERROR, and not 0. */
const struct rnic_fault *rnic_fault(unsigned int code);

#endif
