/* SPDX-License-Identifier: GPL-2.0 */
/* Saying why a request was refused. */
#ifndef _RDMA_IB_REFUSAL_H
#define _RDMA_IB_REFUSAL_H

#include <linux/errno.h>
#include <linux/types.h>

struct ib_device;

__printf(4, 5) __cold
void ib_report_refusal(const struct ib_device *device, const char *verb, int err,
		       const char *fmt, ...);

/**
 * ib_refuse() - give the reason for an error, and evaluate to that error
 * @device: the device that was asked, or NULL
 * @verb: what was asked, such as "create_qp"
 * @err: a negative errno
 * @...: format and arguments of the reason: the field, its value and the limit.
 *	No newline. Print a user's text with %*pE.
 *
 * The reason goes, with the calling process, to the rdma:ib_refusal tracepoint
 * and to a rate-limited log line. Any context.
 */
#define ib_refuse(device, verb, err, ...) ({			\
	int __err = (err);					\
								\
	ib_report_refusal(device, verb, __err, __VA_ARGS__);	\
	__err;							\
})

/* Returns 0, or -EINVAL with a reason if @value is outside @min to @max. */
static inline int ib_check_range(const struct ib_device *device, const char *verb,
				 const char *field, u64 value, u64 min, u64 max)
{
	if (value > max)
		return ib_refuse(device, verb, -EINVAL, "%s %llu is above the limit of %llu",
				 field, value, max);
	if (value < min)
		return ib_refuse(device, verb, -EINVAL, "%s %llu is below the minimum of %llu",
				 field, value, min);
	return 0;
}

/* Checks a member of a request under its own name. */
#define ib_check_max(device, verb, request, member, max) \
	ib_check_range(device, verb, #member, (*(request)).member, 0, max)

#endif
