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

/* The first four are in the order of their parts of the cMPT table. */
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

#define PROFILE_SIZE	0x200

/* What the driver chose with INIT_HCA. */
struct profile {
	u8 mailbox[PROFILE_SIZE];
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

/* The fastest that an InfiniBand lane will train to. */
enum ib_speed {
	SPEED_SDR,
	SPEED_DDR,
	SPEED_QDR,
	SPEED_FDR10,
	SPEED_FDR,
};

#define NODE_DESCRIPTION_SIZE	64

struct device {
	/* From the command line. */
	bool pro;			/* it has RoCE v2 */
	bool management_events;		/* it reports what the subnet manager changes */
	enum ib_speed top_speed;
	u32 serial;

	struct port *ports[CAP_PORTS];
	enum stage stage;
	struct profile profile;		/* while open */
	u16 roce_v2_port;		/* zero until the driver sets it */
	u8 node_description[NODE_DESCRIPTION_SIZE];
	u32 firmware_pages;		/* mapped so far */
	struct icm *icm;		/* from SET_ICM_SIZE on */

	/* While open. */
	struct eq_table *eqs;
	struct cq **cqs;
	struct counters *counters;
	struct transport *transport;
};

#define MELLANOX_OUI	0x0002c9

static inline u16 device_pci_id(const struct device *dev)
{
	return dev->pro ? 0x1007 : 0x1003;
}

/* Port 0 stands for the node. Addresses are locally administered, so that no card has them. */
static inline u64 device_guid(const struct device *dev, unsigned int port)
{
	return 0x0202c903ULL << 32 | (u64)dev->serial << 8 | port;
}

static inline u64 device_mac(const struct device *dev, unsigned int port)
{
	return 0x02c9ULL << 32 | (u64)dev->serial << 8 | port;
}

#endif
