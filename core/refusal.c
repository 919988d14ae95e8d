// SPDX-License-Identifier: GPL-2.0
/* Telling the log and the trace buffer why a request was refused, or a QP failed. */
#include <linux/module.h>
#include <linux/ratelimit.h>
#include <linux/sched.h>
#include <kunit/static_stub.h>

#include "core/refusal.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"

#define REASON_MAX	192
#define ACTOR_MAX	(4 * TASK_COMM_LEN + 16)

static bool log_refusals = true;
module_param(log_refusals, bool, 0644);
MODULE_PARM_DESC(log_refusals, "Log why requests are refused and QPs fail (default: 1)");

static DEFINE_RATELIMIT_STATE(deviceless_refusals, IB_REFUSALS_INTERVAL, IB_REFUSALS_BURST);

static bool may_log(const struct ib_device *device)
{
	return READ_ONCE(log_refusals) &&
	       __ratelimit(device ? &device->core->refusals : &deviceless_refusals);
}

/* A process chooses its own name, so the name is escaped. */
static void name_task(char *actor, struct task_struct *task)
{
	scnprintf(actor, ACTOR_MAX, "%*pE[%d]", (int)strnlen(task->comm, TASK_COMM_LEN),
		  task->comm, task_tgid_nr(task));
}

static void name_owner(char *actor, const struct ib_owner *owner)
{
	struct task_struct *task;

	guard(rcu)();

	task = pid_task(owner->pid, PIDTYPE_TGID);
	if (task)
		name_task(actor, task);
	else
		strscpy(actor, owner->module ?: "a process that has exited", ACTOR_MAX);
}

void ib_emit_refusal(const struct ib_owner *owner, const struct ib_device *device, const char *verb,
		     int err, const char *reason)
{
	const char *name = device ? device->name : "";
	char actor[ACTOR_MAX] = "kernel";

	KUNIT_STATIC_STUB_REDIRECT(ib_emit_refusal, owner, device, verb, err, reason);

	trace_ib_refusal(name, owner ? pid_nr(owner->pid) : 0, verb, err, reason);
	if (!may_log(device))
		return;
	if (owner && current->flags & PF_KTHREAD)
		name_owner(actor, owner);
	else if (in_task())
		name_task(actor, current);
	pr_notice("infiniband%s%s: %s: %s refused (%pe): %s\n", *name ? " " : "", name, actor, verb,
		  ERR_PTR(err), reason);
}

static __printf(5, 0) void report(const struct ib_owner *owner, const struct ib_device *device,
				  const char *verb, int err, const char *fmt, va_list args)
{
	char reason[REASON_MAX];

	vscnprintf(reason, sizeof(reason), fmt, args);
	ib_emit_refusal(owner, device, verb, err, reason);
}

void ib_report_refusal(const struct ib_device *device, const char *verb, int err,
		       const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report(NULL, device, verb, err, fmt, args);
	va_end(args);
}
EXPORT_SYMBOL_GPL(ib_report_refusal);

void ib_report_refusal_for(const struct ib_owner *owner, const struct ib_device *device,
			   const char *verb, int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	report(owner, device, verb, err, fmt, args);
	va_end(args);
}
EXPORT_SYMBOL_NS_GPL(ib_report_refusal_for, IB_CORE_PRIVATE);

void ib_qp_failed(struct ib_qp *qp, enum ib_qp_state state, const char *fmt, ...)
{
	char reason[REASON_MAX], owner[ACTOR_MAX];
	va_list args;

	WRITE_ONCE(qp->state, state);

	va_start(args, fmt);
	vscnprintf(reason, sizeof(reason), fmt, args);
	va_end(args);

	trace_ib_qp_failure(qp->device->name, qp->qp_num, pid_nr(qp->res.pid),
			    ib_qp_state_name(state), reason);
	if (!may_log(qp->device))
		return;
	name_owner(owner, &(struct ib_owner) { qp->res.pid, qp->res.module });
	pr_notice("infiniband %s: %s: QP %u went to %s: %s\n", qp->device->name, owner, qp->qp_num,
		  ib_qp_state_name(state), reason);
}
EXPORT_SYMBOL_GPL(ib_qp_failed);
