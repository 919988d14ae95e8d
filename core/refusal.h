/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CORE_REFUSAL_H
#define _CORE_REFUSAL_H

#include "core/device.h"

/* Log lines for each device. The tracepoints are not limited. */
#define IB_REFUSALS_INTERVAL	(5 * HZ)
#define IB_REFUSALS_BURST	20

/* Every refusal passes through here, where a KUnit test can redirect it. */
void ib_emit_refusal(const struct ib_owner *owner, const struct ib_device *device, const char *verb,
		     int err, const char *reason);

#endif
