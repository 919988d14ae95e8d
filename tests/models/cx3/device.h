/* SPDX-License-Identifier: GPL-2.0 */
/* The adapter as a whole. */
#ifndef CX3_DEVICE_H
#define CX3_DEVICE_H

#include "caps.h"
#include "lib/model.h"

/* How far the driver has brought the firmware. */
enum stage {
	STAGE_RESET,
	STAGE_RUNNING,	/* after RUN_FW */
	STAGE_OPEN,	/* after INIT_HCA */
	STAGE_DEAD,	/* after a catastrophic error, until a reset */
};

enum icm_table {
	ICM_QP,
	ICM_SRQ,
	ICM_CQ,
	ICM_EQ,
	ICM_MPT,
	ICM_MTT,
	ICM_MCG,
	ICM_ALT_PATH,
	ICM_QP_AUX,
	ICM_READ_RESOURCES,
	ICM_TABLES
};

struct table {
	u64 base;
	u64 entries;
	u32 entry_size;
	u32 reserved;	/* entries at the start that are the firmware's */
};

/* What the driver chose with INIT_HCA. */
struct profile {
	struct table tables[ICM_TABLES];
	u64 cmpt_base;
	u32 mcg_hash_entries;
	u32 uars;
	u8 log_reads_per_qp;
	u8 cqe_size;
	u8 eqe_size;
	bool check_ud_port;
	bool ipoib_checksum;
	bool counters;
	bool memory_windows;
};

struct device {
	bool pro;			/* it has RoCE v2 */
	u32 serial;
	enum stage stage;
	struct profile profile;		/* while open */
	u16 roce_v2_port;		/* zero until the driver sets it */
	struct transport *transport;	/* while open */
};

#endif
