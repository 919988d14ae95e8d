// SPDX-License-Identifier: GPL-2.0
/* The smc module, and its state in each network namespace. */

#include <linux/module.h>
#include <net/genetlink.h>
#include <net/netns/generic.h>

#include "eid.h"
#include "group.h"
#include "history.h"
#include "netlink.h"
#include "pnet.h"
#include "socket.h"
#include "stats.h"
#include "sysctl.h"

struct workqueue_struct *smc_wq;
struct workqueue_struct *smc_group_wq;

static unsigned int smc_net_id __read_mostly;

struct smc_net *smc_net(const struct net *net)
{
	return net_generic(net, smc_net_id);
}

static int __net_init smc_net_init(struct net *net)
{
	struct smc_net *sn = smc_net(net);
	int ret;

	ret = smc_sysctl_net_init(net);
	if (ret)
		return ret;
	ret = smc_stats_net_init(net);
	if (ret)
		goto err_sysctl;
	ret = smc_history_net_init(net);
	if (ret)
		goto err_stats;
	smc_pnet_net_init(net);
	xa_init_flags(&sn->sockets, XA_FLAGS_ALLOC);
	smc_eid_net_init(net);
	return 0;

err_stats:
	smc_stats_net_exit(net);
err_sysctl:
	smc_sysctl_net_exit(net);
	return ret;
}

/* While the interfaces are still there to tell the peers. */
static void __net_exit smc_net_pre_exit(struct net *net)
{
	smc_groups_close_net(net);
}

static void __net_exit smc_net_exit(struct net *net)
{
	struct smc_net *sn = smc_net(net);

	xa_destroy(&sn->sockets);
	smc_eid_net_exit(net);
	smc_pnet_net_exit(net);
	smc_history_net_exit(net);
	smc_stats_net_exit(net);
	smc_sysctl_net_exit(net);
}

static struct pernet_operations smc_net_ops = {
	.init		= smc_net_init,
	.pre_exit	= smc_net_pre_exit,
	.exit		= smc_net_exit,
	.id		= &smc_net_id,
	.size		= sizeof(struct smc_net),
};

static int __init smc_init(void)
{
	int ret;

	smc_wq = alloc_workqueue("smc", WQ_UNBOUND, 0);
	if (!smc_wq)
		return -ENOMEM;
	smc_group_wq = alloc_workqueue("smc_group", WQ_UNBOUND, 0);
	if (!smc_group_wq) {
		ret = -ENOMEM;
		goto err_wq;
	}
	ret = smc_devices_init();
	if (ret)
		goto err_group_wq;
	ret = register_pernet_subsys(&smc_net_ops);
	if (ret)
		goto err_devices;
	ret = smc_netlink_init();
	if (ret)
		goto err_pernet;
	ret = smc_pnet_init();
	if (ret)
		goto err_netlink;
	ret = smc_socket_init();
	if (ret)
		goto err_pnet;
	return 0;

err_pnet:
	smc_pnet_exit();
err_netlink:
	smc_netlink_exit();
err_pernet:
	unregister_pernet_subsys(&smc_net_ops);
err_devices:
	smc_devices_exit();
err_group_wq:
	destroy_workqueue(smc_group_wq);
err_wq:
	destroy_workqueue(smc_wq);
	return ret;
}

/* There are no sockets. Ending the groups queues the last work of every closed connection. */
static void __exit smc_exit(void)
{
	smc_socket_exit();
	smc_pnet_exit();
	smc_netlink_exit();
	unregister_pernet_subsys(&smc_net_ops);
	smc_devices_exit();
	destroy_workqueue(smc_group_wq);
	destroy_workqueue(smc_wq);
}

module_init(smc_init);
module_exit(smc_exit);

MODULE_DESCRIPTION("Verbena: SMC-R sockets");
MODULE_LICENSE("GPL");
MODULE_ALIAS_NETPROTO(PF_SMC);
MODULE_ALIAS_GENL_FAMILY(SMC_GENL_FAMILY_NAME);
