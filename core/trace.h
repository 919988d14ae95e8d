/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma

#if !defined(_CORE_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _CORE_TRACE_H

#include <linux/tracepoint.h>

/* The trace buffer records the running process. The owner, unless 0, is whom it works for. */

TRACE_EVENT(ib_refusal,
	    TP_PROTO(const char *device, pid_t owner, const char *verb, int err,
		     const char *reason),
	    TP_ARGS(device, owner, verb, err, reason),
	    TP_STRUCT__entry(__string(device, device)
			     __field(pid_t, owner)
			     __string(verb, verb)
			     __field(int, err)
			     __string(reason, reason)),
	    TP_fast_assign(__assign_str(device);
			   __entry->owner = owner;
			   __assign_str(verb);
			   __entry->err = err;
			   __assign_str(reason);),
	    TP_printk("device=%s owner=%d verb=%s err=%d reason=%s", __get_str(device),
		      __entry->owner, __get_str(verb), __entry->err, __get_str(reason))
);

TRACE_EVENT(ib_qp_failure,
	    TP_PROTO(const char *device, u32 qp_num, pid_t owner, const char *state,
		     const char *reason),
	    TP_ARGS(device, qp_num, owner, state, reason),
	    TP_STRUCT__entry(__string(device, device)
			     __field(u32, qp_num)
			     __field(pid_t, owner)
			     __string(state, state)
			     __string(reason, reason)),
	    TP_fast_assign(__assign_str(device);
			   __entry->qp_num = qp_num;
			   __entry->owner = owner;
			   __assign_str(state);
			   __assign_str(reason);),
	    TP_printk("device=%s qp=%u owner=%d state=%s reason=%s", __get_str(device),
		      __entry->qp_num, __entry->owner, __get_str(state), __get_str(reason))
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
