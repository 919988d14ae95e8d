/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Data integrity offload. No provider offers it; the types are here because
 * storage clients and the mlx5 network driver name them.
 */
#ifndef _RDMA_SIGNATURE_H
#define _RDMA_SIGNATURE_H

#include <linux/bits.h>
#include <linux/errno.h>
#include <linux/types.h>

struct ib_mr;
struct scatterlist;

enum ib_signature_type {
	IB_SIG_TYPE_NONE,
	IB_SIG_TYPE_T10_DIF,
};

enum ib_t10_dif_bg_type {
	IB_T10DIF_CRC,
	IB_T10DIF_CSUM,
};

struct ib_t10_dif_domain {
	enum ib_t10_dif_bg_type bg_type;
	u32 ref_tag;
	u16 pi_interval;
	u16 bg;
	u16 app_tag;
	u16 apptag_check_mask;
	bool ref_remap;
	bool app_escape;
	bool ref_escape;
};

struct ib_sig_domain {
	enum ib_signature_type sig_type;
	union {
		struct ib_t10_dif_domain dif;
	} sig;
};

#define IB_SIG_CHECK_GUARD	0xc0
#define IB_SIG_CHECK_APPTAG	0x30
#define IB_SIG_CHECK_REFTAG	0x0f

struct ib_sig_attrs {
	struct ib_sig_domain mem;
	struct ib_sig_domain wire;
	int meta_length;
	u8 check_mask;
};

enum ib_sig_err_type {
	IB_SIG_BAD_GUARD,
	IB_SIG_BAD_REFTAG,
	IB_SIG_BAD_APPTAG,
};

struct ib_sig_err {
	enum ib_sig_err_type err_type;
	u32 expected;
	u32 actual;
	u64 sig_err_offset;
	u32 key;
};

enum ib_mr_status_check {
	IB_MR_CHECK_SIG_STATUS = BIT(0),
};

struct ib_mr_status {
	u32 fail_status;
	struct ib_sig_err sig_err;
};

static inline int ib_map_mr_sg_pi(struct ib_mr *mr, struct scatterlist *data_sg, int data_nents,
				  unsigned int *data_offset, struct scatterlist *meta_sg,
				  int meta_nents, unsigned int *meta_offset, unsigned int page_size)
{
	return -EOPNOTSUPP;
}

static inline int ib_check_mr_status(struct ib_mr *mr, u32 check_mask, struct ib_mr_status *status)
{
	return -EOPNOTSUPP;
}

#endif
