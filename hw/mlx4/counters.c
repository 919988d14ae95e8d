// SPDX-License-Identifier: GPL-2.0
/*
 * The firmware has no performance agent for an Ethernet port, so we are that
 * agent, and add up the counters of the port's QPs.
 */
#include <linux/mlx4/cmd.h>
#include <rdma/ib_pma.h>

#include "device.h"

#define COUNTER_MODE	GENMASK(3, 0)	/* only mode 0 has the layout that we know */
#define BYTES_PER_WORD	4

/* Returns the counter's index or a negative errno. */
int mlx4_ib_counter_alloc(struct mlx4_ib_port *port)
{
	struct mlx4_dev *hw = port->dev->hw;
	u32 counter;
	int err;

	guard(mutex)(&port->counters.lock);

	err = mlx4_counter_alloc(hw, &counter, MLX4_RES_USAGE_DRIVER);
	if (err)
		return err;
	if (counter >= MLX4_IB_MAX_COUNTERS) {
		mlx4_counter_free(hw, counter);
		return -ENOSPC;
	}
	__set_bit(counter, port->counters.allocated);
	return counter;
}

void mlx4_ib_counter_free(struct mlx4_ib_port *port, int counter)
{
	guard(mutex)(&port->counters.lock);

	if (counter >= 0 && __test_and_clear_bit(counter, port->counters.allocated))
		mlx4_counter_free(port->dev->hw, counter);
}

void mlx4_ib_counters_start(struct mlx4_ib_port *port)
{
	int counter;

	mutex_init(&port->counters.lock);
	/* On Ethernet the port's default counter has the traffic of mlx4_en. */
	counter = port->ethernet ? mlx4_ib_counter_alloc(port) : MLX4_IB_NO_COUNTER;
	if (counter < 0)
		counter = mlx4_get_default_counter_index(port->dev->hw, port->num);
	port->counters.shared = counter;
}

void mlx4_ib_counters_stop(struct mlx4_ib_port *port)
{
	mlx4_ib_counter_free(port, port->counters.shared);
}

static int add_up(struct mlx4_ib_port *port, struct mlx4_counter *sum)
{
	struct mlx4_ib_counters *counters = &port->counters;

	guard(mutex)(&counters->lock);

	for (int i = 0; i < MLX4_IB_MAX_COUNTERS; i++) {
		bool is_ours = i == counters->shared || test_bit(i, counters->allocated);
		int err = is_ours ? mlx4_get_counter_stats(port->dev->hw, i, sum, false) : 0;

		if (err)
			return err;
	}
	return sum->counter_mode & COUNTER_MODE ? -EPROTO : 0;
}

static __be32 saturate(__be64 value)
{
	return cpu_to_be32(min_t(u64, be64_to_cpu(value), U32_MAX));
}

static int answer_traffic(struct mlx4_ib_port *port, struct ib_pma_mad *answer)
{
	struct ib_pma_portcounters_ext wide = { .port_select = port->num };
	struct mlx4_counter sum = {};
	int err = add_up(port, &sum);

	if (err)
		return err;

	wide.port_xmit_data = cpu_to_be64(be64_to_cpu(sum.tx_bytes) / BYTES_PER_WORD);
	wide.port_rcv_data = cpu_to_be64(be64_to_cpu(sum.rx_bytes) / BYTES_PER_WORD);
	wide.port_xmit_packets = sum.tx_frames;
	wide.port_rcv_packets = sum.rx_frames;

	if (answer->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT)
		*(struct ib_pma_portcounters_ext *)answer->data = wide;
	else
		*(struct ib_pma_portcounters *)answer->data = (struct ib_pma_portcounters) {
			.port_select = port->num,
			.port_xmit_data = saturate(wide.port_xmit_data),
			.port_rcv_data = saturate(wide.port_rcv_data),
			.port_xmit_packets = saturate(wide.port_xmit_packets),
			.port_rcv_packets = saturate(wide.port_rcv_packets),
		};
	return 0;
}

/* Returns as process_mad() does. */
int mlx4_ib_counters_agent(struct mlx4_ib_port *port, const struct ib_mad *in, struct ib_mad *out)
{
	struct ib_pma_mad *answer = (struct ib_pma_mad *)out;
	const struct ib_mad_hdr *hdr = &in->mad_hdr;

	if (hdr->mgmt_class != IB_MGMT_CLASS_PERF_MGMT || hdr->method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;

	*answer = (struct ib_pma_mad) { .mad_hdr = *hdr };
	answer->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	answer->mad_hdr.status = 0;

	if (hdr->attr_id == IB_PMA_CLASS_PORT_INFO)
		*(struct ib_class_port_info *)answer->data = (struct ib_class_port_info) {
			.base_version = IB_MGMT_BASE_VERSION,
			.class_version = 1,
			.capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH,
		};
	else if (hdr->attr_id != IB_PMA_PORT_COUNTERS && hdr->attr_id != IB_PMA_PORT_COUNTERS_EXT)
		return IB_MAD_RESULT_SUCCESS;
	else if (answer_traffic(port, answer))
		return IB_MAD_RESULT_FAILURE;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
