// SPDX-License-Identifier: GPL-2.0
/* The NETLINK_RDMA socket of each namespace, and the table of its commands. */
#include <linux/module.h>
#include <linux/nospec.h>
#include <net/netns/generic.h>
#include <net/sock.h>

#include "core/netlink/netlink.h"

#define ANSWER_SIZE	SZ_16K

enum {
	NEEDS_ADMIN = BIT(0),
	NEEDS_DEVICE = BIT(1),
	NEEDS_PORT = BIT(2),
	/* The handler finds the device itself, if one is named. */
	OWN_LOOKUP = BIT(3),
	TELLS_ADMIN_MORE = BIT(4),
};

struct command {
	ib_nl_action_t *action;
	ib_nl_fill_t *answer;
	ib_nl_fill_t *dump;
	u8 flags;		/* for the action or the answer */
	u8 dump_flags;
};

#define RESOURCE_COMMAND {								\
	.answer = ib_nl_resource_get, .flags = NEEDS_DEVICE | TELLS_ADMIN_MORE,		\
	.dump = ib_nl_resource_dump, .dump_flags = NEEDS_DEVICE | TELLS_ADMIN_MORE,	\
}

static const struct command commands[] = {
	[RDMA_NLDEV_CMD_GET] = {
		.answer = ib_nl_device_get, .flags = NEEDS_DEVICE,
		.dump = ib_nl_device_dump, .dump_flags = OWN_LOOKUP,
	},
	[RDMA_NLDEV_CMD_SET] = { .action = ib_nl_device_set, .flags = NEEDS_ADMIN | NEEDS_DEVICE },
	[RDMA_NLDEV_CMD_NEWLINK] = { .action = ib_nl_link_add, .flags = NEEDS_ADMIN | OWN_LOOKUP },
	[RDMA_NLDEV_CMD_DELLINK] = {
		.action = ib_nl_link_del, .flags = NEEDS_ADMIN | NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_PORT_GET] = {
		.answer = ib_nl_port_get, .flags = NEEDS_DEVICE | NEEDS_PORT,
		.dump = ib_nl_port_dump, .dump_flags = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_SYS_GET] = { .answer = ib_nl_system_get, .flags = OWN_LOOKUP },
	[RDMA_NLDEV_CMD_SYS_SET] = {
		.action = ib_nl_system_set, .flags = NEEDS_ADMIN | OWN_LOOKUP,
	},
	[RDMA_NLDEV_CMD_GET_CHARDEV] = { .answer = ib_nl_chardev_get },
	[RDMA_NLDEV_CMD_RES_GET] = {
		.answer = ib_nl_summary_get, .flags = NEEDS_DEVICE,
		.dump = ib_nl_summary_dump, .dump_flags = OWN_LOOKUP,
	},
	[RDMA_NLDEV_CMD_RES_QP_GET] = RESOURCE_COMMAND,
	[RDMA_NLDEV_CMD_RES_CM_ID_GET] = RESOURCE_COMMAND,
	[RDMA_NLDEV_CMD_RES_CQ_GET] = RESOURCE_COMMAND,
	[RDMA_NLDEV_CMD_RES_MR_GET] = RESOURCE_COMMAND,
	[RDMA_NLDEV_CMD_RES_PD_GET] = RESOURCE_COMMAND,
	[RDMA_NLDEV_CMD_RES_CTX_GET] = RESOURCE_COMMAND,
	[RDMA_NLDEV_CMD_RES_SRQ_GET] = RESOURCE_COMMAND,
	[RDMA_NLDEV_CMD_STAT_GET] = {
		.answer = ib_nl_statistic_get, .flags = NEEDS_DEVICE | NEEDS_PORT,
		.dump = ib_nl_statistic_dump, .dump_flags = NEEDS_DEVICE,
	},
	[RDMA_NLDEV_CMD_STAT_GET_STATUS] = {
		.answer = ib_nl_statistic_status, .flags = NEEDS_DEVICE | NEEDS_PORT,
	},
};

/* Names get a check of their own, which says what is wrong with them. */
static const struct nla_policy policy[RDMA_NLDEV_ATTR_MAX] = {
	[RDMA_NLDEV_ATTR_DEV_INDEX] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_PORT_INDEX] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_DEV_NAME] = { .type = NLA_NUL_STRING },
	[RDMA_NLDEV_ATTR_NDEV_NAME] = { .type = NLA_NUL_STRING, .len = IFNAMSIZ - 1 },
	[RDMA_NLDEV_ATTR_LINK_TYPE] = { .type = NLA_NUL_STRING, .len = IFNAMSIZ - 1 },
	[RDMA_NLDEV_ATTR_CHARDEV_TYPE] = { .type = NLA_NUL_STRING, .len = 31 },
	[RDMA_NLDEV_ATTR_DEV_DIM] = { .type = NLA_U8 },
	[RDMA_NLDEV_NET_NS_FD] = { .type = NLA_U32 },
	[RDMA_NLDEV_SYS_ATTR_NETNS_MODE] = NLA_POLICY_MAX(NLA_U8, 1),
	[RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE] = NLA_POLICY_MAX(NLA_U8, 1),
	[RDMA_NLDEV_ATTR_RES_LQPN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CM_IDN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CQN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_MRN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_PDN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_CTXN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_RES_SRQN] = { .type = NLA_U32 },
	[RDMA_NLDEV_ATTR_STAT_RES] = { .type = NLA_U32 },
};

static unsigned int socket_net_id;

static DECLARE_RWSEM(port_mapper_lock);
static ib_port_mapper_t *port_mapper;	/* under port_mapper_lock */

static struct sock **socket_of(struct net *net)
{
	return net_generic(net, socket_net_id);
}

struct sock *ib_netlink_socket(struct net *net)
{
	return *socket_of(net);
}
EXPORT_SYMBOL_NS_GPL(ib_netlink_socket, IB_CORE_PRIVATE);

int ib_nl_put_handle(struct sk_buff *msg, const struct ib_device *device)
{
	char name[IB_DEVICE_NAME_MAX];

	/* A rename must not change the length between measuring and copying. */
	strscpy(name, device->name);
	return nla_put_u32(msg, RDMA_NLDEV_ATTR_DEV_INDEX, device->index) ?:
	       nla_put_string(msg, RDMA_NLDEV_ATTR_DEV_NAME, name);
}

/* Returns 0 if the request has @attr. */
int ib_nl_need(struct ib_nl_request *request, int attr)
{
	if (NL_REQ_ATTR_CHECK(request->extack, NULL, request->attrs, attr))
		return ib_nl_refuse(request, -EINVAL, "attribute %d is missing", attr);
	return 0;
}

/*
 * For a command that waits for the device's users, of which the request is one.
 * Returns the device, held only for put_device().
 */
struct ib_device *ib_nl_take_device(struct ib_nl_request *request)
{
	struct ib_device *device = request->device;

	get_device(&device->dev);
	ib_device_put(device);
	request->device = NULL;
	return device;
}

/* Adds a whole message or nothing. */
int ib_nl_add_message(struct sk_buff *msg, struct ib_nl_request *request, ib_nl_fill_t *fill)
{
	struct nlmsghdr *header;
	int err;

	header = nlmsg_put(msg, request->portid, request->seq,
			   RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, request->command), 0,
			   request->cursor ? NLM_F_MULTI : 0);
	if (!header)
		return -EMSGSIZE;
	err = fill(msg, request);
	if (err)
		nlmsg_cancel(msg, header);
	else
		nlmsg_end(msg, header);
	return err;
}

/* A message for each device that the asker can use. */
int ib_nl_dump_devices(struct sk_buff *msg, struct ib_nl_request *request, ib_nl_fill_t *fill)
{
	while ((request->device = ib_device_get_next(request->net, request->cursor))) {
		int err = ib_nl_add_message(msg, request, fill);

		if (err)
			return err;
		ib_device_put(request->device);
		++*request->cursor;
	}
	return 0;
}

static int find_target(struct ib_nl_request *request, unsigned int flags)
{
	struct nlattr *index = request->attrs[RDMA_NLDEV_ATTR_DEV_INDEX];
	struct nlattr *port = request->attrs[RDMA_NLDEV_ATTR_PORT_INDEX];

	if (flags & NEEDS_DEVICE && ib_nl_need(request, RDMA_NLDEV_ATTR_DEV_INDEX))
		return -EINVAL;
	if (flags & NEEDS_PORT && ib_nl_need(request, RDMA_NLDEV_ATTR_PORT_INDEX))
		return -EINVAL;
	if (!index || flags & OWN_LOOKUP)
		return 0;

	request->device = ib_device_get_by_index(request->net, nla_get_u32(index));
	if (!request->device)
		return ib_nl_refuse(request, -EINVAL, "this namespace has no device with index %u",
				    nla_get_u32(index));
	if (!port)
		return 0;

	request->port = nla_get_u32(port);
	if (!rdma_is_port_valid(request->device, request->port))
		return ib_nl_refuse(request, -EINVAL, "port %u is not one of %u to %u",
				    request->port, rdma_start_port(request->device),
				    rdma_end_port(request->device));
	return 0;
}

/*
 * Loading may wait for the deletion of a namespace, and that for its interfaces and
 * devices. So the caller holds none, and the request lets go of its own meanwhile.
 * Fails only if that has gone.
 */
int ib_nl_load_module(struct ib_nl_request *request, const char *kind, const char *name)
{
	bool has_device = request->device;

	if (has_device)
		ib_device_put(request->device);
	request_module("rdma-%s-%s", kind, name);
	return has_device ? find_target(request, 0) : 0;
}

/* Whether it succeeds or not, close_request() undoes it. */
static int open_request(struct ib_nl_request *request, struct sk_buff *skb,
			const struct nlmsghdr *header, unsigned int flags)
{
	request->command = RDMA_NL_GET_OP(header->nlmsg_type);
	request->net = sock_net(skb->sk);
	request->port = IB_NO_PORT;
	request->portid = NETLINK_CB(skb).portid;
	request->seq = header->nlmsg_seq;
	/* A security module logs the question, so it is asked only where it matters. */
	if (flags & (NEEDS_ADMIN | TELLS_ADMIN_MORE))
		request->privileged = netlink_capable(skb, CAP_NET_ADMIN);
	if (flags & NEEDS_ADMIN && !request->privileged)
		return ib_nl_refuse(request, -EPERM, "this needs CAP_NET_ADMIN");

	request->attrs = kcalloc(RDMA_NLDEV_ATTR_MAX, sizeof(*request->attrs), GFP_KERNEL);
	if (!request->attrs)
		return -ENOMEM;
	/* Not strictly: the tools send attributes that a command has no use for. */
	return nlmsg_parse_deprecated(header, 0, request->attrs, RDMA_NLDEV_ATTR_MAX - 1, policy,
				      request->extack) ?: find_target(request, flags);
}

static void close_request(struct ib_nl_request *request)
{
	if (request->device)
		ib_device_put(request->device);
	kfree(request->attrs);
}

static int continue_dump(struct sk_buff *msg, struct netlink_callback *cb)
{
	struct ib_nl_request request = {
		.extack = cb->extack,
		.cursor = (unsigned long *)cb->args,
	};
	const struct command *command = cb->data;
	int err;

	/* Netlink itself takes -EMSGSIZE with a part of the dump to mean "there is more". */
	err = open_request(&request, cb->skb, cb->nlh, command->dump_flags) ?:
	      command->dump(msg, &request);
	close_request(&request);
	return err;
}

static int send_answer(struct ib_nl_request *request, ib_nl_fill_t *fill)
{
	struct sk_buff *msg = nlmsg_new(ANSWER_SIZE, GFP_KERNEL);
	int err;

	if (!msg)
		return -ENOMEM;
	err = ib_nl_add_message(msg, request, fill);
	if (err) {
		nlmsg_free(msg);
		return err;
	}
	return nlmsg_unicast(*socket_of(request->net), msg, request->portid);
}

void ib_set_port_mapper(ib_port_mapper_t *receive)
{
	guard(rwsem_write)(&port_mapper_lock);
	port_mapper = receive;
}
EXPORT_SYMBOL_NS_GPL(ib_set_port_mapper, IB_CORE_PRIVATE);

static int pass_to_port_mapper(struct ib_nl_request *request, struct sk_buff *skb,
			       struct nlmsghdr *header)
{
	if (!netlink_net_capable(skb, CAP_NET_ADMIN))
		return ib_nl_refuse(request, -EPERM, "this needs CAP_NET_ADMIN");
	/* Only a hint; loading the module takes the lock. */
	if (!data_race(port_mapper))
		request_module("rdma-netlink-subsys-%d", RDMA_NL_IWCM);

	guard(rwsem_read)(&port_mapper_lock);
	if (!port_mapper)
		return ib_nl_refuse(request, -EINVAL, "iw_cm is not loaded");
	return port_mapper(skb, header, request->extack);
}

static int run_command(struct sk_buff *skb, struct nlmsghdr *header, struct netlink_ext_ack *extack)
{
	unsigned int number = RDMA_NL_GET_OP(header->nlmsg_type);
	struct ib_nl_request request = { .extack = extack };
	const struct command *command;
	int err;

	if (RDMA_NL_GET_CLIENT(header->nlmsg_type) == RDMA_NL_IWCM)
		return pass_to_port_mapper(&request, skb, header);
	if (RDMA_NL_GET_CLIENT(header->nlmsg_type) != RDMA_NL_NLDEV)
		return ib_nl_refuse(&request, -EINVAL, "subsystem %u is not supported",
				    RDMA_NL_GET_CLIENT(header->nlmsg_type));

	/* Command 0 has no handler. */
	command = &commands[array_index_nospec(number < ARRAY_SIZE(commands) ? number : 0,
					       ARRAY_SIZE(commands))];
	if (!command->action && !command->answer)
		return ib_nl_refuse(&request, -EOPNOTSUPP, "command %u is not supported", number);

	if ((header->nlmsg_flags & NLM_F_DUMP) == NLM_F_DUMP) {
		struct netlink_dump_control control = {
			.dump = continue_dump,
			.data = (void *)command,
		};

		if (!command->dump)
			return ib_nl_refuse(&request, -EINVAL, "command %u has no dump", number);
		return netlink_dump_start(skb->sk, skb, header, &control);
	}

	err = open_request(&request, skb, header, command->flags);
	if (!err)
		err = command->action ? command->action(&request) :
					send_answer(&request, command->answer);
	close_request(&request);
	return err;
}

static void receive(struct sk_buff *skb)
{
	netlink_rcv_skb(skb, run_command);
}

static int __net_init open_socket(struct net *net)
{
	struct netlink_kernel_cfg config = { .input = receive };

	*socket_of(net) = netlink_kernel_create(net, NETLINK_RDMA, &config);
	return *socket_of(net) ? 0 : -ENOMEM;
}

static void __net_exit close_socket(struct net *net)
{
	netlink_kernel_release(*socket_of(net));
}

static struct pernet_operations socket_net_ops = {
	.init = open_socket,
	.exit = close_socket,
	.id = &socket_net_id,
	.size = sizeof(struct sock *),
};

int ib_netlink_init(void)
{
	return register_pernet_subsys(&socket_net_ops);
}

void ib_netlink_exit(void)
{
	unregister_pernet_subsys(&socket_net_ops);
}

MODULE_ALIAS_NET_PF_PROTO(PF_NETLINK, NETLINK_RDMA);
MODULE_ALIAS("rdma-netlink-subsys-5");
