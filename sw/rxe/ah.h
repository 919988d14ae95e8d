/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_AH_H
#define _RXE_AH_H

#include "device.h"

/* Where packets go, and from which GID. Compared as a whole, so it has no padding. */
struct rxe_path {
	struct in6_addr source;
	struct in6_addr destination;
	u32 flow_label;
	u16 gid_index;
	u8 hop_limit;
	u8 traffic_class;
};

/* Constant. */
struct rxe_ah {
	struct ib_ah ibah;
	struct rxe_path path;
	u32 number;	/* by which a user's requests name it; 0 for the kernel's */
};

static inline struct rxe_ah *to_rxe_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct rxe_ah, ibah);
}

int rxe_path_init(struct rxe_path *path, const struct rdma_ah_attr *attr, const char *verb);
int rxe_create_ah(struct ib_ah *ibah, struct ib_udata *udata);
void rxe_destroy_ah(struct ib_ah *ibah);

#endif
