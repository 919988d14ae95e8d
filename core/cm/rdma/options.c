// SPDX-License-Identifier: GPL-2.0
/* The options of an id. */
#include "id.h"

/* Both timers are five bits wide in a QP. */
#define MAX_TIMER_CODE	31

int rdma_set_reuseaddr(struct rdma_cm_id *pub, int reuse)
{
	struct rcm_id *id = to_rcm(pub);
	int err;

	guard(mutex)(&id->lock);
	err = rcm_check(id, reuse ? RCM_SET_REUSE : RCM_CLEAR_REUSE);
	if (!err)
		rcm_binding_set_flags(rcm_net(id), &id->binding, reuse, id->binding.afonly);
	return err;
}
EXPORT_SYMBOL(rdma_set_reuseaddr);

int rdma_set_afonly(struct rdma_cm_id *pub, int afonly)
{
	struct rcm_id *id = to_rcm(pub);
	int err;

	guard(mutex)(&id->lock);
	err = rcm_check(id, RCM_SET_AFONLY);
	if (err)
		return err;
	rcm_binding_set_flags(rcm_net(id), &id->binding, id->binding.reuse, afonly);
	id->options.afonly_chosen = true;
	return 0;
}
EXPORT_SYMBOL(rdma_set_afonly);

void rdma_set_service_type(struct rdma_cm_id *pub, int tos)
{
	struct rcm_id *id = to_rcm(pub);

	guard(mutex)(&id->lock);
	id->options.tos = (u8)tos;
}
EXPORT_SYMBOL(rdma_set_service_type);

static int set_timer(struct rcm_id *id, const char *verb, s16 *option, u8 code)
{
	int err;

	if (id->pub.qp_type != IB_QPT_RC)
		return ib_refuse(NULL, verb, -EINVAL, "qp_type %u is not RC", id->pub.qp_type);
	err = ib_check_range(NULL, verb, "timer code", code, 0, MAX_TIMER_CODE);
	if (err)
		return err;

	guard(mutex)(&id->lock);
	*option = code;
	return 0;
}

int rdma_set_ack_timeout(struct rdma_cm_id *pub, u8 timeout)
{
	struct rcm_id *id = to_rcm(pub);

	return set_timer(id, __func__, &id->options.ack_timeout, timeout);
}
EXPORT_SYMBOL(rdma_set_ack_timeout);

int rdma_set_min_rnr_timer(struct rdma_cm_id *pub, u8 min_rnr_timer)
{
	struct rcm_id *id = to_rcm(pub);

	return set_timer(id, __func__, &id->options.min_rnr_timer, min_rnr_timer);
}
EXPORT_SYMBOL(rdma_set_min_rnr_timer);
