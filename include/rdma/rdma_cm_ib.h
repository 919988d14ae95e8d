/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the RDMA connection manager that only InfiniBand and RoCE have. */
#ifndef _RDMA_RDMA_CM_IB_H
#define _RDMA_RDMA_CM_IB_H

#include <rdma/rdma_cm.h>

/* The Q_Key of datagram QPs and multicast groups outside %RDMA_PS_IPOIB. */
#define RDMA_UDP_QKEY	0x01234567

#endif
