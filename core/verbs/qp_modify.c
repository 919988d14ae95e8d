// SPDX-License-Identifier: GPL-2.0
/* Checking a change to a QP, and having the provider make it. */
#include <linux/capability.h>

#include "core/verbs/verbs.h"

#define MAX_TIMER_CODE	31
#define MAX_RETRIES	7

bool ib_privileged_qkey_mode;

static int check_values(struct ib_device *device, const struct ib_qp_attr *attr, int mask)
{
	const struct {
		int bit;
		const char *name;
		u32 value, min, max;
	} ranges[] = {
#define RANGE(bit, member, min, max) { bit, #member, (*attr).member, min, max }
		RANGE(IB_QP_PATH_MTU, path_mtu, IB_MTU_256, IB_MTU_4096),
		RANGE(IB_QP_DEST_QPN, dest_qp_num, 0, IB_QPN_MASK),
		RANGE(IB_QP_TIMEOUT, timeout, 0, MAX_TIMER_CODE),
		RANGE(IB_QP_ALT_PATH, alt_timeout, 0, MAX_TIMER_CODE),
		RANGE(IB_QP_MIN_RNR_TIMER, min_rnr_timer, 0, MAX_TIMER_CODE),
		RANGE(IB_QP_RETRY_CNT, retry_cnt, 0, MAX_RETRIES),
		RANGE(IB_QP_RNR_RETRY, rnr_retry, 0, MAX_RETRIES),
		RANGE(IB_QP_PATH_MIG_STATE, path_mig_state, 0, IB_MIG_ARMED),
		RANGE(IB_QP_MAX_QP_RD_ATOMIC, max_rd_atomic, 0, device->attrs.max_qp_init_rd_atom),
		RANGE(IB_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, 0,
		      device->attrs.max_qp_rd_atom),
#undef RANGE
	};

	for (int i = 0; i < ARRAY_SIZE(ranges); i++) {
		if ((mask & ranges[i].bit) &&
		    ib_check_range(device, "modify_qp", ranges[i].name, ranges[i].value,
				   ranges[i].min, ranges[i].max))
			return -EINVAL;
	}
	return mask & IB_QP_ACCESS_FLAGS ?
	       ib_check_access(device, "modify_qp", attr->qp_access_flags) : 0;
}

static int check_qkey(const struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (!qp->res.context || !(mask & IB_QP_QKEY) || !(attr->qkey & IB_QP_SET_QKEY) ||
	    READ_ONCE(ib_privileged_qkey_mode) || capable(CAP_NET_RAW))
		return 0;
	return ib_refuse(qp->device, "modify_qp", -EPERM,
			 "qkey %#x has its top bit set, which needs CAP_NET_RAW", attr->qkey);
}

static int check_pkey_index(struct ib_device *device, const char *field, u32 port, u16 index)
{
	int entries = device->port_immutable[port].pkey_tbl_len;

	return ib_check_range(device, "modify_qp", field, index, 0, max(entries, 1) - 1);
}

static int check_same_port(struct ib_device *device, const char *field,
			   const struct rdma_ah_attr *path, u32 port)
{
	if (path->port_num == port)
		return 0;
	return ib_refuse(device, "modify_qp", -EINVAL,
			 "%s.port_num is %u, but the path's port is %u", field,
			 path->port_num, port);
}

static int check_alternate_path(struct ib_device *device, const struct ib_qp_attr *attr)
{
	int err = ib_check_port(device, "modify_qp", attr->alt_port_num);

	if (err)
		return err;
	if (!(device->attrs.device_cap_flags & IB_DEVICE_AUTO_PATH_MIG) ||
	    !rdma_protocol_ib(device, attr->alt_port_num))
		return ib_refuse(device, "modify_qp", -EINVAL,
				 "port %u cannot have an alternate path", attr->alt_port_num);
	return check_pkey_index(device, "alt_pkey_index", attr->alt_port_num,
				attr->alt_pkey_index) ?:
	       check_same_port(device, "alt_ah_attr", &attr->alt_ah_attr, attr->alt_port_num);
}

static int check_paths(const struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	u32 port = mask & IB_QP_PORT ? attr->port_num : qp->port;
	struct ib_device *device = qp->device;
	int err = 0;

	if (mask & (IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_AV))
		err = ib_check_port(device, "modify_qp", port);
	if (!err && (mask & IB_QP_PKEY_INDEX))
		err = check_pkey_index(device, "pkey_index", port, attr->pkey_index);
	if (!err && (mask & IB_QP_AV))
		err = check_same_port(device, "ah_attr", &attr->ah_attr, port);
	if (!err && (mask & IB_QP_ALT_PATH))
		err = check_alternate_path(device, attr);
	return err;
}

/* Sets both states in @attr. */
static int check_states(const struct ib_qp *qp, enum ib_qp_state known, struct ib_qp_attr *attr,
			int mask)
{
	enum ib_qp_state claimed = mask & IB_QP_CUR_STATE ? attr->cur_qp_state : known;

	/* A consumer learns of a send error from its completion, perhaps before the core does. */
	if (claimed != known && !(claimed == IB_QPS_SQE && known == IB_QPS_RTS))
		return ib_refuse(qp->device, "modify_qp", -EINVAL,
				 "cur_qp_state is %s, but QP %u is in %s",
				 ib_qp_state_name(claimed), qp->qp_num, ib_qp_state_name(known));

	attr->cur_qp_state = claimed;
	if (!(mask & IB_QP_STATE))
		attr->qp_state = claimed;

	/* The states of an iWARP QP follow its TCP connection, which the provider knows. */
	if (qp->device->node_type == RDMA_NODE_RNIC)
		return ib_check_max(qp->device, "modify_qp", attr, qp_state, IB_QPS_ERR);
	return ib_check_qp_transition(qp->device, qp->qp_type, claimed, attr->qp_state, mask);
}

/* On success, each path in @attr holds a reference of ours or none. */
static int resolve_paths(struct ib_qp *qp, struct ib_qp_attr *attr, int mask)
{
	int err = 0;

	if (mask & IB_QP_AV)
		err = ib_resolve_ah_attr(qp->device, "modify_qp", qp->res.context, &attr->ah_attr,
					 true);
	else
		attr->ah_attr.grh.sgid_attr = NULL;
	if (err)
		return err;

	if (mask & IB_QP_ALT_PATH)
		err = ib_resolve_ah_attr(qp->device, "modify_qp", qp->res.context,
					 &attr->alt_ah_attr, true);
	else
		attr->alt_ah_attr.grh.sgid_attr = NULL;
	if (err)
		rdma_destroy_ah_attr(&attr->ah_attr);
	return err;
}

/* Leaves in @attr the source GIDs that the QP no longer needs. */
static void record_change(struct ib_qp *qp, enum ib_qp_state known, struct ib_qp_attr *attr,
			  int mask)
{
	bool reset = attr->qp_state == IB_QPS_RESET;

	lockdep_assert_held(&qp->lock);

	if (mask & IB_QP_PORT)
		qp->port = attr->port_num;
	if (reset || (mask & IB_QP_AV))
		swap(qp->sgid, attr->ah_attr.grh.sgid_attr);
	if (reset || (mask & IB_QP_ALT_PATH))
		swap(qp->alt_sgid, attr->alt_ah_attr.grh.sgid_attr);
	if (reset)
		reinit_completion(&qp->last_wqe);

	/* A failure since the provider made the change has the last word. */
	if (reset || attr->qp_state == IB_QPS_ERR)
		WRITE_ONCE(qp->state, attr->qp_state);
	else
		cmpxchg(&qp->state, known, attr->qp_state);
}

/**
 * ib_modify_qp() - change a QP's state and attributes
 * @qp: the QP
 * @request: the new values. It is not changed, and keeps its references.
 * @mask: which of them count; of &enum ib_qp_attr_mask
 *
 * Context: sleeps.
 * Return: 0, or a negative errno with the QP as it was.
 */
int ib_modify_qp(struct ib_qp *qp, struct ib_qp_attr *request, int mask)
{
	struct ib_qp_attr attr = *request;
	enum ib_qp_state known;
	int err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS)
		return ib_refuse(qp->device, "modify_qp", -EOPNOTSUPP,
				 "attr_mask bits %#x are not supported",
				 mask & ~IB_QP_ATTR_STANDARD_BITS);

	/* Programs pass any random number as a first PSN. */
	attr.rq_psn &= IB_PSN_MASK;
	attr.sq_psn &= IB_PSN_MASK;

	guard(mutex)(&qp->lock);

	known = READ_ONCE(qp->state);
	err = check_states(qp, known, &attr, mask) ?: check_values(qp->device, &attr, mask) ?:
	      check_qkey(qp, &attr, mask) ?: check_paths(qp, &attr, mask) ?:
	      resolve_paths(qp, &attr, mask);
	if (err)
		return err;

	err = qp->device->ops.modify_qp(qp, &attr, mask);
	if (!err)
		record_change(qp, known, &attr, mask);
	rdma_destroy_ah_attr(&attr.ah_attr);
	rdma_destroy_ah_attr(&attr.alt_ah_attr);
	return err;
}
EXPORT_SYMBOL_GPL(ib_modify_qp);
