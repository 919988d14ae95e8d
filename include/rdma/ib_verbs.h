/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The verbs, for kernel consumers. Names and signatures are those of Linux
 * 6.12. Include this file: the split under verbs/ is not part of the interface.
 */
#ifndef _RDMA_IB_VERBS_H
#define _RDMA_IB_VERBS_H

/* Code elsewhere in the kernel gets these by way of this header. */
#include <linux/dim.h>
#include <linux/ethtool.h>
#include <linux/if_link.h>
#include <linux/irq_poll.h>
#include <linux/kref.h>
#include <linux/netdevice.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <net/ip.h>
#include <net/ipv6.h>

#include <rdma/signature.h>
#include <rdma/verbs/ah.h>
#include <rdma/verbs/client.h>
#include <rdma/verbs/cq.h>
#include <rdma/verbs/device.h>
#include <rdma/verbs/dma.h>
#include <rdma/verbs/event.h>
#include <rdma/verbs/mr.h>
#include <rdma/verbs/netdev.h>
#include <rdma/verbs/pd.h>
#include <rdma/verbs/qp.h>
#include <rdma/verbs/srq.h>
#include <rdma/verbs/wr.h>

/* <linux/mlx5/driver.h> names this in a prototype. */
struct rdma_netdev_alloc_params;

#endif
