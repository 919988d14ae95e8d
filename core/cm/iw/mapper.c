// SPDX-License-Identifier: GPL-2.0
/*
 * The netlink protocol of iwpmd. We keep no session with the daemon: everything
 * goes to its multicast group, behind the registration that it insists on. So it
 * may start, stop and restart at any time.
 *
 * A listener on the port that it asked for is not made known. A peer's query for
 * it is rejected, on which the peer uses that very port.
 */
#include <linux/module.h>
#include <net/netlink.h>
#include <net/sock.h>

#include "core/frontend.h"
#include "mapper.h"
#include "port.h"

/* A peer that runs no iwpmd leaves a query unanswered. The daemon repeats it each second. */
#define ANSWER_TIMEOUT		(4 * HZ)

/* The daemon reads each name as a field of this size, and knows us by the second. */
#define NAME_SIZE		32
#define DAEMON_NAME		"iWarpPortMapperUser"

/* No answer has an attribute beyond those of the answer to a query. */
#define MAX_ATTR		IWPM_NLA_RQUERY_MAPPING_MAX

/* A port that iwpmd holds for a listener. Constant, but for @node, under mapper_lock. */
struct iwcm_mapping {
	struct list_head node;
	struct net *net;
	struct sockaddr_storage asked;
	struct sockaddr_storage given;
};

/* A request that awaits its answer. Under mapper_lock. */
struct question {
	struct list_head node;
	struct net *net;
	u32 seq;
	__be16 port;		/* in the answer; 0 if that is no */
	struct completion answered;
};

static DEFINE_MUTEX(mapper_lock);
static LIST_HEAD(mappings);
static LIST_HEAD(questions);
static atomic_t last_seq;

static bool daemon_runs(struct net *net)
{
	return netlink_has_listeners(ib_netlink_socket(net), RDMA_NL_GROUP_IWPM);
}

static struct nlmsghdr *put_header(struct sk_buff *skb, unsigned int op, u32 seq)
{
	return nlmsg_put(skb, 0, seq, RDMA_NL_GET_TYPE(RDMA_NL_IWCM, op), 0, NLM_F_REQUEST);
}

static void put_name(struct sk_buff *skb, int attr, const char *name, size_t size)
{
	char field[NAME_SIZE] = {};

	strscpy(field, name);
	nla_put(skb, attr, size, field);
}

/* What we send is far smaller than the buffer, so no put can fail. */
static struct sk_buff *begin(unsigned int op, u32 seq, struct nlmsghdr **header)
{
	struct sk_buff *skb = nlmsg_new(SZ_1K, GFP_KERNEL);

	if (!skb)
		return NULL;
	*header = put_header(skb, RDMA_NL_IWPM_REG_PID, 0);
	nla_put_u32(skb, IWPM_NLA_REG_PID_SEQ, 0);
	put_name(skb, IWPM_NLA_REG_IF_NAME, "", IFNAMSIZ);
	put_name(skb, IWPM_NLA_REG_IBDEV_NAME, KBUILD_MODNAME, NAME_SIZE);
	put_name(skb, IWPM_NLA_REG_ULIB_NAME, DAEMON_NAME, NAME_SIZE);
	nlmsg_end(skb, *header);

	*header = put_header(skb, op, seq);
	return skb;
}

static int finish(struct net *net, struct sk_buff *skb, struct nlmsghdr *header)
{
	nlmsg_end(skb, header);
	return nlmsg_multicast(ib_netlink_socket(net), skb, 0, RDMA_NL_GROUP_IWPM, GFP_KERNEL);
}

static void put_address(struct sk_buff *skb, int attr, const struct sockaddr_storage *address)
{
	nla_put(skb, attr, sizeof(*address), address);
}

/* With @remote it is a query. Returns the port in the answer, or 0. */
static __be16 ask(struct net *net, const struct sockaddr_storage *local,
		  const struct sockaddr_storage *remote)
{
	struct question question = { .net = net };
	struct nlmsghdr *header;
	struct sk_buff *skb;

	/* The daemon takes an error about number 0 for an old kernel's answer to its hello. */
	question.seq = atomic_inc_return(&last_seq) | BIT(31);
	skb = begin(remote ? RDMA_NL_IWPM_QUERY_MAPPING : RDMA_NL_IWPM_ADD_MAPPING, question.seq,
		    &header);
	if (!skb)
		return 0;
	if (remote) {
		nla_put_u32(skb, IWPM_NLA_QUERY_MAPPING_SEQ, 0);
		put_address(skb, IWPM_NLA_QUERY_LOCAL_ADDR, local);
		put_address(skb, IWPM_NLA_QUERY_REMOTE_ADDR, remote);
		nla_put_u32(skb, IWPM_NLA_QUERY_FLAGS, IWPM_FLAGS_NO_PORT_MAP);
	} else {
		nla_put_u32(skb, IWPM_NLA_MANAGE_MAPPING_SEQ, 0);
		put_address(skb, IWPM_NLA_MANAGE_ADDR, local);
		nla_put_u32(skb, IWPM_NLA_MANAGE_FLAGS, 0);
	}

	init_completion(&question.answered);
	scoped_guard(mutex, &mapper_lock)
		list_add(&question.node, &questions);
	if (!finish(net, skb, header))
		wait_for_completion_killable_timeout(&question.answered, ANSWER_TIMEOUT);

	guard(mutex)(&mapper_lock);
	list_del(&question.node);
	return question.port;
}

static void withdraw(struct net *net, const struct sockaddr_storage *local)
{
	struct nlmsghdr *header;
	struct sk_buff *skb = begin(RDMA_NL_IWPM_REMOVE_MAPPING, 0, &header);

	if (!skb)
		return;
	nla_put_u32(skb, IWPM_NLA_MANAGE_MAPPING_SEQ, 0);
	put_address(skb, IWPM_NLA_MANAGE_ADDR, local);
	finish(net, skb, header);
}

struct iwcm_mapping *iwcm_mapper_add(struct net *net, const struct sockaddr_storage *asked,
				     __be16 *number)
{
	struct iwcm_mapping *mapping __free(kfree) = kzalloc(sizeof(*mapping), GFP_KERNEL_ACCOUNT);

	if (!mapping || !daemon_runs(net))
		return NULL;
	*number = ask(net, asked, NULL);
	if (!*number) {
		/* In case that it was only late. */
		withdraw(net, asked);
		return NULL;
	}

	mapping->net = net;
	mapping->asked = *asked;
	mapping->given = *asked;
	*iwcm_port_in(&mapping->given) = *number;
	guard(mutex)(&mapper_lock);
	list_add(&mapping->node, &mappings);
	return no_free_ptr(mapping);
}

void iwcm_mapper_remove(struct iwcm_mapping *mapping)
{
	scoped_guard(mutex, &mapper_lock)
		list_del(&mapping->node);
	withdraw(mapping->net, &mapping->asked);
	kfree(mapping);
}

void iwcm_mapper_query(struct net *net, const struct sockaddr_storage *local,
		       struct sockaddr_storage *remote)
{
	__be16 number;

	if (!daemon_runs(net))
		return;
	number = ask(net, local, remote);
	if (number)
		*iwcm_port_in(remote) = number;
	/* A query leaves the daemon with a record of our side, which we hold ourselves. */
	withdraw(net, local);
}

static int greet(struct net *net)
{
	struct nlmsghdr *header;
	struct sk_buff *skb = begin(RDMA_NL_IWPM_HELLO, 0, &header);

	if (!skb)
		return -ENOMEM;
	nla_put_u16(skb, IWPM_NLA_HELLO_ABI_VERSION, IWPM_UABI_VERSION);
	finish(net, skb, header);
	return 0;
}

/* A daemon that has just started takes over the ports of the one before. */
static int recount_mappings(struct net *net)
{
	struct iwcm_mapping *mapping;
	struct nlmsghdr *header;
	struct sk_buff *skb;

	guard(mutex)(&mapper_lock);
	list_for_each_entry(mapping, &mappings, node) {
		if (!net_eq(mapping->net, net))
			continue;
		skb = begin(RDMA_NL_IWPM_MAPINFO, 0, &header);
		if (!skb)
			return -ENOMEM;
		put_address(skb, IWPM_NLA_MAPINFO_LOCAL_ADDR, &mapping->asked);
		put_address(skb, IWPM_NLA_MAPINFO_MAPPED_ADDR, &mapping->given);
		nla_put_u32(skb, IWPM_NLA_MAPINFO_FLAGS, 0);
		finish(net, skb, header);
	}
	return 0;
}

/* @port_attr names the address that answers the question, or is 0 for an error. */
static int take_answer(struct net *net, const struct nlmsghdr *header, int port_attr,
		       struct netlink_ext_ack *extack)
{
	struct nlattr *attrs[MAX_ATTR + 1], *seq;
	struct sockaddr_storage address = {};
	struct question *question;
	int err;

	err = nlmsg_parse_deprecated(header, 0, attrs, MAX_ATTR, NULL, extack);
	if (err)
		return err;

	/* Every kind of answer has it first. */
	seq = attrs[IWPM_NLA_ERR_SEQ];
	if (!seq || nla_len(seq) != sizeof(u32) || (port_attr && !attrs[port_attr])) {
		NL_SET_ERR_MSG(extack, "the answer lacks its number or its address");
		return -EINVAL;
	}
	if (port_attr)
		nla_memcpy(&address, attrs[port_attr], sizeof(address));

	guard(mutex)(&mapper_lock);
	list_for_each_entry(question, &questions, node) {
		if (question->seq == nla_get_u32(seq) && net_eq(question->net, net)) {
			question->port = *iwcm_port_in(&address);
			complete(&question->answered);
		}
	}
	return 0;
}

static int hear_daemon(struct sk_buff *skb, struct nlmsghdr *header,
		       struct netlink_ext_ack *extack)
{
	struct net *net = sock_net(skb->sk);

	switch (RDMA_NL_GET_OP(header->nlmsg_type)) {
	case RDMA_NL_IWPM_HELLO:
		return greet(net);
	case RDMA_NL_IWPM_MAPINFO:
		return recount_mappings(net);
	case RDMA_NL_IWPM_ADD_MAPPING:
		return take_answer(net, header, IWPM_NLA_RMANAGE_MAPPED_LOC_ADDR, extack);
	case RDMA_NL_IWPM_QUERY_MAPPING:
		/* A rejection repeats the port that was asked about. */
		return take_answer(net, header, IWPM_NLA_RQUERY_MAPPED_REM_ADDR, extack);
	case RDMA_NL_IWPM_HANDLE_ERR:
		return take_answer(net, header, 0, extack);
	case RDMA_NL_IWPM_REG_PID:
	case RDMA_NL_IWPM_REMOTE_INFO:
	case RDMA_NL_IWPM_MAPINFO_NUM:
		return 0;
	default:
		NL_SET_ERR_MSG(extack, "the port mapper has no such message");
		return -EINVAL;
	}
}

void iwcm_mapper_init(void)
{
	ib_set_port_mapper(hear_daemon);
}

void iwcm_mapper_exit(void)
{
	ib_set_port_mapper(NULL);
}

MODULE_ALIAS("rdma-netlink-subsys-2");
