// SPDX-License-Identifier: GPL-2.0

#include <linux/sizes.h>
#include <linux/sysctl.h>

#include "smc.h"
#include "sysctl.h"

#define BUF_TYPE_MAX	2

static const struct netns_smc defaults = {
	.sysctl_autocorking_size	= SZ_64K,
	.sysctl_smcr_testlink_time	= 30 * HZ,
	.sysctl_wmem			= SMC_DEFAULT_BUFFER,
	.sysctl_rmem			= SMC_DEFAULT_BUFFER,
	.sysctl_max_links_per_lgr	= SMC_GROUP_MAX_LINKS,
	.sysctl_max_conns_per_lgr	= SMC_GROUP_MAX_CONNS,
};

#ifdef CONFIG_SYSCTL

static int buffer_range[] = { 1 << SMC_BUF_MIN_SHIFT, INT_MAX / 2 };
static int buf_type_range[] = { 0, BUF_TYPE_MAX };
static int links_range[] = { 1, SMC_GROUP_MAX_LINKS };
static int conns_range[] = { SMC_GROUP_MIN_CONNS, SMC_GROUP_MAX_CONNS };

#define AT(member) offsetof(struct netns_smc, member)

static const struct setting {
	const char *name;
	size_t offset;
	proc_handler *handler;
	int *range;
} settings[] = {
	{ "autocorking_size", AT(sysctl_autocorking_size), proc_douintvec },
	{ "limit_smc_hs", AT(limit_smc_hs), proc_dobool },
	{ "rmem", AT(sysctl_rmem), proc_dointvec_minmax, buffer_range },
	{ "wmem", AT(sysctl_wmem), proc_dointvec_minmax, buffer_range },
	{ "smcr_buf_type", AT(sysctl_smcr_buf_type), proc_douintvec_minmax, buf_type_range },
	{ "smcr_testlink_time", AT(sysctl_smcr_testlink_time), proc_dointvec_jiffies },
	{ "smcr_max_links_per_lgr", AT(sysctl_max_links_per_lgr), proc_dointvec_minmax,
	  links_range },
	{ "smcr_max_conns_per_lgr", AT(sysctl_max_conns_per_lgr), proc_dointvec_minmax,
	  conns_range },
};

static int publish(struct net *net)
{
	struct ctl_table *files = kcalloc(ARRAY_SIZE(settings), sizeof(*files), GFP_KERNEL);

	if (!files)
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const struct setting *setting = &settings[i];
		bool is_bool = setting->handler == proc_dobool;

		files[i] = (struct ctl_table) {
			.procname	= setting->name,
			.data		= (void *)&net->smc + setting->offset,
			.maxlen		= is_bool ? sizeof(bool) : sizeof(int),
			.mode		= 0644,
			.proc_handler	= setting->handler,
			.extra1		= setting->range,
			.extra2		= setting->range ? setting->range + 1 : NULL,
		};
	}
	net->smc.smc_hdr = register_net_sysctl_sz(net, "net/smc", files, ARRAY_SIZE(settings));
	if (net->smc.smc_hdr)
		return 0;
	kfree(files);
	return -ENOMEM;
}

void smc_sysctl_net_exit(struct net *net)
{
	const struct ctl_table *files = net->smc.smc_hdr->ctl_table_arg;

	unregister_net_sysctl_table(net->smc.smc_hdr);
	kfree(files);
}

#else

static int publish(struct net *net)
{
	return 0;
}

void smc_sysctl_net_exit(struct net *net)
{
}

#endif

/* Comes first, since it resets all that an earlier load has left in net->smc. */
int smc_sysctl_net_init(struct net *net)
{
	net->smc = defaults;
	return publish(net);
}
