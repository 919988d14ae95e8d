/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the verbs offer each other. */
#ifndef _CORE_VERBS_VERBS_H
#define _CORE_VERBS_VERBS_H

#include "core/resource.h"

/* ah.c */
int ib_resolve_ah_attr(struct ib_device *device, const char *verb,
		       const struct ib_ucontext *context, struct rdma_ah_attr *attr,
		       bool may_sleep);
enum rdma_network_type ib_roce_network_of(const struct ib_wc *wc, const struct ib_grh *grh);

/* cq_poll.c */
enum ib_poll_context ib_cq_poll_context(const struct ib_cq *cq);
void ib_cq_run_pending(struct ib_cq *cq);

/* cq.c */
struct ib_cq *ib_cq_make(struct ib_device *device, const struct ib_cq *template,
			 const struct ib_cq_init_attr *attr, const char *module,
			 struct ib_udata *udata);

/* mr.c */
struct ib_mr *ib_get_dma_mr(struct ib_pd *pd, int access);
void ib_put_dma_mr(struct ib_mr *mr);
int ib_check_access(struct ib_device *device, const char *verb, unsigned int access);

/* qp_modify.c. Any user may set a privileged Q_Key while this is on. */
extern bool ib_privileged_qkey_mode;

/* qp_state.c */
int ib_check_qp_transition(const struct ib_device *device, enum ib_qp_type type,
			   enum ib_qp_state from, enum ib_qp_state to, int mask);

#endif
