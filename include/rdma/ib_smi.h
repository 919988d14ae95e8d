/* SPDX-License-Identifier: GPL-2.0 */
/* Subnet management packets (IBA volume 1, 14.2). */
#ifndef _RDMA_IB_SMI_H
#define _RDMA_IB_SMI_H

#include <rdma/ib_mad.h>

#define IB_SMP_DATA_SIZE	64
#define IB_SMP_MAX_PATH_HOPS	64

/* In the status of a directed-route SMP: it is on its way back. */
#define IB_SMP_DIRECTION	cpu_to_be16(BIT(15))

/* The hop fields, the two LIDs and the paths are reserved in a LID-routed SMP. */
struct ib_smp {
	u8 base_version;
	u8 mgmt_class;
	u8 class_version;
	u8 method;
	__be16 status;
	u8 hop_ptr;
	u8 hop_cnt;
	__be64 tid;
	__be16 attr_id;
	__be16 resv;
	__be32 attr_mod;

	__be64 mkey;
	__be16 dr_slid;
	__be16 dr_dlid;
	u8 reserved[28];

	u8 data[IB_SMP_DATA_SIZE];
	u8 initial_path[IB_SMP_MAX_PATH_HOPS];
	u8 return_path[IB_SMP_MAX_PATH_HOPS];
} __packed;

#define IB_SMP_ATTR_NOTICE		cpu_to_be16(0x02)
#define IB_SMP_ATTR_NODE_DESC		cpu_to_be16(0x10)
#define IB_SMP_ATTR_NODE_INFO		cpu_to_be16(0x11)
#define IB_SMP_ATTR_SWITCH_INFO		cpu_to_be16(0x12)
#define IB_SMP_ATTR_GUID_INFO		cpu_to_be16(0x14)
#define IB_SMP_ATTR_PORT_INFO		cpu_to_be16(0x15)
#define IB_SMP_ATTR_PKEY_TABLE		cpu_to_be16(0x16)
#define IB_SMP_ATTR_SL_TO_VL_TABLE	cpu_to_be16(0x17)
#define IB_SMP_ATTR_VL_ARB_TABLE	cpu_to_be16(0x18)
#define IB_SMP_ATTR_SM_INFO		cpu_to_be16(0x20)
/* An attribute with all of these bits is a vendor's. */
#define IB_SMP_ATTR_VENDOR_MASK		cpu_to_be16(0xff00)

static inline bool ib_get_smp_direction(const struct ib_smp *smp)
{
	return smp->status & IB_SMP_DIRECTION;
}

#endif
