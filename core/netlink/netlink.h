/* SPDX-License-Identifier: GPL-2.0 */
/* The nldev commands of NETLINK_RDMA, which iproute2's rdma and libibverbs speak. */
#ifndef _CORE_NETLINK_NETLINK_H
#define _CORE_NETLINK_NETLINK_H

#include <net/netlink.h>

#include "core/resource.h"

/**
 * struct ib_nl_request - a command, parsed and checked against the policy
 * @attrs: its attributes
 * @command: an &enum rdma_nldev_command
 * @extack: for the reason of a refusal
 * @net: the asker's namespace
 * @privileged: the asker has CAP_NET_ADMIN
 * @device: the device that was named, held in service; or NULL
 * @port: the port that was named, which is valid; or %IB_NO_PORT
 * @portid: whom to answer
 * @seq: of the command
 * @cursor: in a dump, where to go on from; it starts at 0
 */
struct ib_nl_request {
	struct nlattr **attrs;
	unsigned int command;
	struct netlink_ext_ack *extack;
	struct net *net;
	bool privileged;
	struct ib_device *device;
	u32 port;
	u32 portid;
	u32 seq;
	unsigned long *cursor;
};

/*
 * A command is served by one of three kinds of function. An action has no
 * answer. An answer fills one message. A dump adds messages to @msg with
 * ib_nl_add_message(), and returns -EMSGSIZE to be called again with a new one.
 */
typedef int ib_nl_action_t(struct ib_nl_request *request);
typedef int ib_nl_fill_t(struct sk_buff *msg, struct ib_nl_request *request);

/* socket.c */
int ib_nl_add_message(struct sk_buff *msg, struct ib_nl_request *request, ib_nl_fill_t *fill);
int ib_nl_dump_devices(struct sk_buff *msg, struct ib_nl_request *request, ib_nl_fill_t *fill);
int ib_nl_put_handle(struct sk_buff *msg, const struct ib_device *device);
int ib_nl_need(struct ib_nl_request *request, int attr);
struct ib_device *ib_nl_take_device(struct ib_nl_request *request);
int ib_nl_load_module(struct ib_nl_request *request, const char *kind, const char *name);

static inline int ib_nl_put_u64(struct sk_buff *msg, int attr, u64 value)
{
	return nla_put_u64_64bit(msg, attr, value, RDMA_NLDEV_ATTR_PAD);
}

#define ib_nl_refuse(request, err, fmt, ...) ({				\
	NL_SET_ERR_MSG_FMT((request)->extack, fmt, ##__VA_ARGS__);	\
	err;								\
})

/* device.c */
ib_nl_fill_t ib_nl_device_get, ib_nl_device_dump, ib_nl_port_get, ib_nl_port_dump;
ib_nl_fill_t ib_nl_chardev_get;
ib_nl_action_t ib_nl_device_set;
const char *ib_nl_get_name(struct ib_nl_request *request);
const char *ib_nl_get_word(struct ib_nl_request *request, int attr);

/* link.c */
ib_nl_action_t ib_nl_link_add, ib_nl_link_del;

/* system.c */
ib_nl_fill_t ib_nl_system_get;
ib_nl_action_t ib_nl_system_set;

/* resource.c */
ib_nl_fill_t ib_nl_summary_get, ib_nl_summary_dump, ib_nl_resource_get, ib_nl_resource_dump;

/* statistic.c */
ib_nl_fill_t ib_nl_statistic_get, ib_nl_statistic_dump, ib_nl_statistic_status;

#endif
