// SPDX-License-Identifier: GPL-2.0
/*
 * A provider's port counters. Reading them may cost a firmware command, and
 * sysfs reads them one file at a time, so a reading is kept for a lifespan.
 */
#include "core/device.h"

int ib_counters_read(struct ib_port *port, unsigned int first, unsigned int count, u64 *values)
{
	struct ib_counters *counters = &port->counters;
	ktime_t now = ktime_get();

	guard(mutex)(&counters->lock);

	if (!counters->read_at ||
	    ktime_ms_delta(now, counters->read_at) >= counters->lifespan_ms) {
		int err = port->device->ops.read_port_counters(port->device, port->num,
							       counters->values);

		counters->read_at = err ? 0 : now;
		if (err)
			return err;
	}
	memcpy(values, &counters->values[first], count * sizeof(*values));
	return 0;
}

void ib_counters_set_lifespan(struct ib_port *port, unsigned int ms)
{
	guard(mutex)(&port->counters.lock);

	WRITE_ONCE(port->counters.lifespan_ms, ms);
}
