// SPDX-License-Identifier: GPL-2.0
/* From the program to the MAD layer. */
#include <linux/nospec.h>

#include "core/umad/umad.h"

#define VERB	"send_mad"

static size_t umad_send_cost(const struct ib_mad_send_buf *buf)
{
	return buf->hdr_len + buf->data_len + UMAD_OVERHEAD;
}

static bool umad_wants_rmpp(const struct ib_rmpp_mad *mad)
{
	return ib_is_mad_class_rmpp(mad->mad_hdr.mgmt_class) &&
	       ib_get_rmpp_flags(&mad->rmpp_hdr) & IB_MGMT_RMPP_FLAG_ACTIVE;
}

/* Whether an answer to one could be taken for an answer to the other. */
static bool umad_clashes(const struct umad_packet *a, const struct umad_packet *b)
{
	bool response = ib_response_mad(&a->mad_hdr);

	if (a->mad_hdr.tid != b->mad_hdr.tid || a->mad_hdr.mgmt_class != b->mad_hdr.mgmt_class ||
	    response != ib_response_mad(&b->mad_hdr))
		return false;
	if (!response)
		return true;

	/* The ids in responses are the requesters', and two of those may choose the same. */
	if (!a->hdr.grh_present != !b->hdr.grh_present)
		return false;
	if (a->hdr.grh_present)
		return !memcmp(a->hdr.gid, b->hdr.gid, sizeof(a->hdr.gid));
	return a->hdr.lid == b->hdr.lid;
}

/* Only a send that waits for something has a transaction; a program's own RMPP repeats ids. */
static int umad_send_account(struct umad_file *file, struct ib_mad_send_buf *buf)
{
	bool kernel_rmpp = ib_mad_kernel_rmpp_agent(buf->mad_agent);
	bool waits = umad_wants_rmpp(buf->mad) ? kernel_rmpp : buf->timeout_ms;
	struct umad_packet *packet = buf->context[0], *other;
	u64 tid = be64_to_cpu(packet->mad_hdr.tid);

	guard(spinlock)(&file->lock);

	if (file->posted_bytes + umad_send_cost(buf) > UMAD_MAX_POSTED)
		return ib_refuse(file->device, VERB, -ENOBUFS,
				 "the file has its limit of %u bytes posted", UMAD_MAX_POSTED);
	if (waits) {
		hash_for_each_possible(file->transactions, other, transaction, tid)
			if (umad_clashes(packet, other))
				return ib_refuse(file->device, VERB, -EINVAL,
						 "transaction id %#llx is in use", tid);
		hash_add(file->transactions, &packet->transaction, tid);
	}
	file->posted_bytes += umad_send_cost(buf);
	return 0;
}

void umad_transaction_over(struct umad_file *file, struct ib_mad_send_buf *buf)
{
	struct umad_packet *packet = buf->context[0];

	guard(spinlock)(&file->lock);
	hash_del(&packet->transaction);
}

static void umad_send_unaccount(struct umad_file *file, struct ib_mad_send_buf *buf)
{
	umad_transaction_over(file, buf);

	guard(spinlock)(&file->lock);
	file->posted_bytes -= umad_send_cost(buf);
}

void umad_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct umad_agent *slot = agent->context;
	struct ib_mad_send_buf *buf = wc->send_buf;
	struct umad_packet *packet = buf->context[0];
	bool failed = wc->status != IB_WC_SUCCESS && wc->status != IB_WC_WR_FLUSH_ERR;

	umad_send_unaccount(slot->file, buf);
	rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buf);

	/* A program that waits for a response has to hear that none will come. */
	if (wc->status == IB_WC_RESP_TIMEOUT_ERR)
		packet->hdr.status = ETIMEDOUT;
	else if (packet->response_lost || (failed && packet->hdr.timeout_ms))
		packet->hdr.status = ECOMM;
	else
		packet->hdr.status = 0;

	if (packet->hdr.status)
		umad_queue(agent, packet, UMAD_MAX_UNREAD);
	else
		kfree(packet);
}

static struct ib_ah *umad_create_ah(struct umad_file *file, struct ib_mad_agent *agent,
				    const struct ib_user_mad_hdr *hdr)
{
	struct rdma_ah_attr attr = {
		.type = rdma_ah_find_type(agent->device, agent->port_num),
		.port_num = agent->port_num,
		.sl = hdr->sl,
	};
	const struct ib_gid_attr *sgid;
	union ib_gid dgid;
	struct ib_ah *ah;

	rdma_ah_set_dlid(&attr, be16_to_cpu(hdr->lid));
	rdma_ah_set_path_bits(&attr, hdr->path_bits);

	if (hdr->grh_present) {
		sgid = rdma_get_gid_attr(agent->device, agent->port_num, hdr->gid_index);
		if (!IS_ERR(sgid) && !rdma_gid_in_netns(sgid, file->net)) {
			rdma_put_gid_attr(sgid);
			sgid = ERR_PTR(-ENODATA);
		}
		if (IS_ERR(sgid))
			return ERR_PTR(ib_refuse(agent->device, VERB, PTR_ERR(sgid),
						 "gid_index %u names no GID in this namespace",
						 hdr->gid_index));
		memcpy(&dgid, hdr->gid, sizeof(dgid));
		rdma_move_grh_sgid_attr(&attr, &dgid, be32_to_cpu(hdr->flow_label), hdr->hop_limit,
					hdr->traffic_class, sgid);
	}

	ah = rdma_create_ah(agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	rdma_destroy_ah_attr(&attr);
	return ah;
}

static struct ib_mad_send_buf *umad_create_send(struct ib_mad_agent *agent,
						struct umad_packet *packet,
						const struct ib_rmpp_mad *message, size_t len)
{
	int hdr_len = ib_get_mad_data_offset(message->mad_hdr.mgmt_class);
	bool kernel_rmpp = hdr_len >= IB_MGMT_RMPP_HDR && ib_mad_kernel_rmpp_agent(agent);
	bool rmpp = kernel_rmpp && umad_wants_rmpp(message);
	struct ib_mad_send_buf *buf;
	struct ib_rmpp_mad *mad;

	if (ib_check_range(agent->device, VERB, "message length", len, hdr_len,
			   rmpp ? MAD_MAX_MESSAGE : IB_MGMT_MAD_SIZE))
		return ERR_PTR(-EINVAL);
	buf = ib_create_send_mad(agent, be32_to_cpu(packet->hdr.qpn), packet->hdr.pkey_index, rmpp,
				 hdr_len, len - hdr_len, GFP_KERNEL_ACCOUNT, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return buf;

	mad = memcpy(buf->mad, message, len);
	if (kernel_rmpp && !rmpp)
		memset(&mad->rmpp_hdr, 0, sizeof(mad->rmpp_hdr));
	/* The upper half of a request's id is the agent's, so that the response finds it. */
	if (!ib_response_mad(&mad->mad_hdr))
		mad->mad_hdr.tid = cpu_to_be64((u64)agent->hi_tid << 32 |
					       lower_32_bits(be64_to_cpu(mad->mad_hdr.tid)));

	packet->mad_hdr = mad->mad_hdr;
	buf->timeout_ms = packet->hdr.timeout_ms;
	buf->retries = packet->hdr.retries;
	buf->context[0] = packet;
	return buf;
}

/* On success the send owns @packet. */
static int umad_post(struct umad_file *file, struct umad_packet *packet, const void *message,
		     size_t len)
{
	u32 id = array_index_nospec(packet->hdr.id, UMAD_MAX_AGENTS);
	struct ib_mad_send_buf *buf;
	struct ib_mad_agent *agent;
	int err;

	guard(mutex)(&file->mutex);

	if (!file->device)
		return ib_refuse(NULL, VERB, -EIO, "the device has been removed");
	if (ib_check_range(file->device, VERB, "agent id", packet->hdr.id, 0, UMAD_MAX_AGENTS - 1))
		return -EINVAL;
	agent = file->agents[id].agent;
	if (!agent)
		return ib_refuse(file->device, VERB, -EIO, "no agent has id %u", id);

	buf = umad_create_send(agent, packet, message, len);
	if (IS_ERR(buf))
		return PTR_ERR(buf);
	buf->ah = umad_create_ah(file, agent, &packet->hdr);
	err = PTR_ERR_OR_ZERO(buf->ah);
	if (err)
		goto free_buf;
	err = umad_send_account(file, buf);
	if (err)
		goto free_ah;
	err = ib_post_send_mad(buf, NULL);
	if (!err)
		return 0;

	umad_send_unaccount(file, buf);
free_ah:
	rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
free_buf:
	ib_free_send_mad(buf);
	return err;
}

ssize_t umad_write(struct file *filp, const char __user *buf, size_t count, loff_t *pos)
{
	struct umad_file *file = filp->private_data;
	size_t hdr_size = READ_ONCE(file->hdr_size);
	struct ib_user_mad_hdr hdr = {};
	struct umad_packet *packet;
	void *message;
	int err;

	if (ib_check_range(NULL, VERB, "length", count, hdr_size + IB_MGMT_RMPP_HDR,
			   hdr_size + MAD_MAX_MESSAGE))
		return -EINVAL;
	if (copy_from_user(&hdr, buf, min(hdr_size, sizeof(hdr))))
		return -EFAULT;

	/* Copied before the lock is taken, since a program can make a page fault last for ever. */
	message = vmemdup_user(buf + hdr_size, count - hdr_size);
	if (IS_ERR(message))
		return PTR_ERR(message);

	err = -ENOMEM;
	packet = kzalloc(sizeof(*packet), GFP_KERNEL_ACCOUNT);
	if (packet) {
		packet->hdr = hdr;
		err = umad_post(file, packet, message, count - hdr_size);
	}
	kvfree(message);
	if (err) {
		kfree(packet);
		return err;
	}
	return count;
}
