/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_MCAST_H
#define _RXE_MCAST_H

#include "input.h"

int rxe_attach_mcast(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid);
void rxe_detach_mcast(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid);
void rxe_mcast_address_added(const struct rxe_address *address);
void rxe_mcast_address_removed(const struct rxe_address *address);
void rxe_mcast_input(struct rxe_net *rnet, struct rxe_packet *packet);

#endif
