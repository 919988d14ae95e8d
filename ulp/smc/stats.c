// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>
#include <linux/sizes.h>

#include "stats.h"

static unsigned int size_class(size_t size)
{
	return order_base_2(clamp_t(size_t, size, SZ_8K, SZ_2M)) - ilog2(SZ_8K);
}

/* A send of @size bytes, or a receive that got so many, returned @result. */
void smc_stat_call(const struct net *net, enum smc_direction dir, size_t size, ssize_t result)
{
	struct smc_traffic __percpu *traffic = &net->smc.smc_stats->traffic[dir];

	this_cpu_inc(traffic->calls);
	if (result > 0) {
		this_cpu_add(traffic->bytes, result);
		this_cpu_inc(traffic->call_sizes[size_class(size)]);
	}
}

void smc_stat_buffer(const struct net *net, enum smc_direction dir, u32 size)
{
	this_cpu_inc(net->smc.smc_stats->traffic[dir].buffer_sizes[size_class(size)]);
}

void smc_stats_read(const struct net *net, struct smc_stats *sum)
{
	u64 *total = memset(sum, 0, sizeof(*sum));
	int cpu;

	for_each_possible_cpu(cpu) {
		const u64 *share = (const u64 *)per_cpu_ptr(net->smc.smc_stats, cpu);

		for (size_t i = 0; i < sizeof(*sum) / sizeof(u64); i++)
			total[i] += READ_ONCE(share[i]);
	}
}

int smc_stats_net_init(struct net *net)
{
	net->smc.smc_stats = alloc_percpu(struct smc_stats);
	return net->smc.smc_stats ? 0 : -ENOMEM;
}

void smc_stats_net_exit(struct net *net)
{
	free_percpu(net->smc.smc_stats);
}
