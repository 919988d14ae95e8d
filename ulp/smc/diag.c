// SPDX-License-Identifier: GPL-2.0
/* The smc_diag module: dumps of SMC sockets over NETLINK_SOCK_DIAG. */

#include <linux/module.h>
#include <linux/smc.h>
#include <linux/sock_diag.h>
#include <net/genetlink.h>

#include "abi.h"
#include "report.h"

static bool wants(const struct smc_diag_req *request, int attr)
{
	return request->diag_ext & BIT(attr - 1);
}

static int put_why(struct sk_buff *skb, const struct smc_fallback *why)
{
	struct nlattr *nest = nla_nest_start(skb, SMC_DIAG_WHY);

	if (!nest || smc_fallback_put(skb, why))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static int put_attrs(struct sk_buff *skb, const struct smc_diag_req *request,
		     const struct smc_report *report)
{
	struct smc_diag_fallback codes = {
		.reason = report->why.reason,
		.peer_diagnosis = report->why.peer_reason,
	};

	if (nla_put_u8(skb, SMC_DIAG_SHUTDOWN, report->msg.diag_shutdown) ||
	    nla_put(skb, SMC_DIAG_FALLBACK, sizeof(codes), &codes))
		return -EMSGSIZE;
	if (request->diag_ext & SMC_DIAG_EXT_WHY && report->why.cause && put_why(skb, &report->why))
		return -EMSGSIZE;
	if (!report->has_link)
		return 0;
	if (wants(request, SMC_DIAG_CONNINFO) &&
	    nla_put(skb, SMC_DIAG_CONNINFO, sizeof(report->conn), &report->conn))
		return -EMSGSIZE;
	if (wants(request, SMC_DIAG_LGRINFO))
		return nla_put(skb, SMC_DIAG_LGRINFO, sizeof(report->group), &report->group);
	return 0;
}

static int dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct user_namespace *user_ns = sk_user_ns(NETLINK_CB(cb->skb).sk);
	unsigned long id = cb->args[0];
	struct smc_report report;

	while (smc_report_next(sock_net(skb->sk), &id, &report)) {
		struct nlmsghdr *nlh = nlmsg_put_answer(skb, cb, SOCK_DIAG_BY_FAMILY,
							sizeof(report.msg), NLM_F_MULTI);

		if (!nlh || put_attrs(skb, nlmsg_data(cb->nlh), &report)) {
			nlmsg_cancel(skb, nlh);
			return -EMSGSIZE;
		}
		report.msg.diag_uid = from_kuid_munged(user_ns, report.uid);
		memcpy(nlmsg_data(nlh), &report.msg, sizeof(report.msg));
		nlmsg_end(skb, nlh);
		cb->args[0] = ++id;
	}
	return 0;
}

static int handle_request(struct sk_buff *skb, struct nlmsghdr *nlh)
{
	struct netlink_dump_control control = { .dump = dump };

	if (nlmsg_len(nlh) < (int)offsetofend(struct smc_diag_req, diag_ext))
		return -EINVAL;
	if (nlh->nlmsg_type != SOCK_DIAG_BY_FAMILY || !(nlh->nlmsg_flags & NLM_F_DUMP))
		return -EOPNOTSUPP;
	return netlink_dump_start(sock_net(skb->sk)->diag_nlsk, skb, nlh, &control);
}

static const struct sock_diag_handler handler = {
	.owner	= THIS_MODULE,
	.family	= AF_SMC,
	.dump	= handle_request,
};

static int __init smc_diag_init(void)
{
	return sock_diag_register(&handler);
}

static void __exit smc_diag_exit(void)
{
	sock_diag_unregister(&handler);
}

module_init(smc_diag_init);
module_exit(smc_diag_exit);

MODULE_DESCRIPTION("Verbena: monitoring of SMC sockets");
MODULE_LICENSE("GPL");
MODULE_IMPORT_NS(SMC_INTERNAL);
MODULE_ALIAS_NET_PF_PROTO_TYPE(PF_NETLINK, NETLINK_SOCK_DIAG, AF_SMC);
/* The family is the smc module's, which this one loads. Linux has the alias here too. */
MODULE_ALIAS_GENL_FAMILY(SMCR_GENL_FAMILY_NAME);
