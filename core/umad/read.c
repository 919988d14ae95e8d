// SPDX-License-Identifier: GPL-2.0
/* From the MAD layer to the program: a file's queue of unread packets. */
#include <linux/poll.h>

#include "core/umad/umad.h"

static size_t umad_packet_len(const struct umad_packet *packet)
{
	return packet->recv ? packet->recv->mad_len : sizeof(packet->mad_hdr);
}

static size_t umad_packet_cost(const struct umad_packet *packet)
{
	return umad_packet_len(packet) + UMAD_OVERHEAD;
}

static void umad_packet_free(struct umad_packet *packet)
{
	if (packet->recv)
		ib_free_recv_mad(packet->recv);
	kfree(packet);
}

/* Consumes @packet: it is dropped, with false, if the file would have more than @limit unread. */
bool umad_queue(struct ib_mad_agent *agent, struct umad_packet *packet, size_t limit)
{
	struct umad_file *file = ((struct umad_agent *)agent->context)->file;
	size_t cost = umad_packet_cost(packet);
	bool fits;

	scoped_guard(spinlock, &file->lock) {
		fits = file->unread_bytes + cost <= limit;
		if (fits) {
			file->unread_bytes += cost;
			list_add_tail(&packet->node, &file->unread);
		}
	}

	if (fits) {
		wake_up_interruptible(&file->readable);
	} else {
		ib_mad_count_overflow(agent);
		umad_packet_free(packet);
	}
	return fits;
}

static struct umad_packet *umad_dequeue(struct umad_file *file)
{
	struct umad_packet *packet;

	guard(spinlock)(&file->lock);

	packet = list_first_entry_or_null(&file->unread, struct umad_packet, node);
	if (packet) {
		list_del(&packet->node);
		file->unread_bytes -= umad_packet_cost(packet);
	}
	return packet;
}

static void umad_requeue(struct umad_file *file, struct umad_packet *packet)
{
	scoped_guard(spinlock, &file->lock) {
		list_add(&packet->node, &file->unread);
		file->unread_bytes += umad_packet_cost(packet);
	}
	wake_up_interruptible(&file->readable);
}

void umad_discard_unread(struct umad_file *file)
{
	struct umad_packet *packet;

	while ((packet = umad_dequeue(file))) {
		umad_packet_free(packet);
		cond_resched();
	}
}

/* Fills in the way back. Fails for a MAD to an address that is not the file's to use. */
static bool umad_describe_grh(struct umad_file *file, struct ib_mad_agent *agent,
			      const struct ib_mad_recv_wc *recv, struct ib_user_mad_hdr *hdr)
{
	struct rdma_ah_attr back;
	bool ours;

	if (ib_init_ah_attr_from_wc(agent->device, agent->port_num, recv->wc, recv->recv_buf.grh,
				    &back))
		return false;

	hdr->grh_present = 1;
	hdr->gid_index = back.grh.sgid_index;
	hdr->hop_limit = back.grh.hop_limit;
	hdr->traffic_class = back.grh.traffic_class;
	hdr->flow_label = cpu_to_be32(back.grh.flow_label);
	memcpy(hdr->gid, &back.grh.dgid, sizeof(hdr->gid));

	ours = rdma_gid_in_netns(back.grh.sgid_attr, file->net);
	rdma_destroy_ah_attr(&back);
	return ours;
}

/* Consumes @recv. Returns whether the program gets to read it. */
static bool umad_accept(struct ib_mad_agent *agent, struct ib_mad_recv_wc *recv, size_t limit)
{
	struct umad_agent *slot = agent->context;
	const struct ib_wc *wc = recv->wc;
	struct umad_file *file = slot->file;
	struct ib_user_mad_hdr hdr = {
		.id = slot - file->agents,
		.qpn = cpu_to_be32(wc->src_qp),
		.lid = cpu_to_be16(wc->slid),
		.sl = wc->sl,
		.path_bits = wc->dlid_path_bits,
		.pkey_index = wc->pkey_index,
	};
	struct umad_packet *packet;

	if (wc->wc_flags & IB_WC_GRH && !umad_describe_grh(file, agent, recv, &hdr)) {
		ib_mad_count_unwanted(agent);
		ib_free_recv_mad(recv);
		return false;
	}

	packet = kzalloc(sizeof(*packet), GFP_KERNEL);
	if (!packet) {
		ib_mad_count_overflow(agent);
		ib_free_recv_mad(recv);
		return false;
	}
	packet->hdr = hdr;
	packet->recv = recv;
	return umad_queue(agent, packet, limit);
}

void umad_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		   struct ib_mad_recv_wc *recv)
{
	struct umad_agent *slot = agent->context;
	struct umad_packet *asked;

	if (!request) {
		umad_accept(agent, recv, UMAD_MAX_UNSOLICITED);
		return;
	}

	/* A program that has read the response may use the id again at once. */
	umad_transaction_over(slot->file, request);
	asked = request->context[0];
	asked->response_lost = !umad_accept(agent, recv, UMAD_MAX_UNREAD);
}

/* Of a message that does not fit, the program gets one MAD's worth and the length. */
static ssize_t umad_copy_packet(struct umad_file *file, struct umad_packet *packet,
				char __user *buf, size_t count)
{
	const void *data = packet->recv ? &packet->recv->recv_buf.mad->mad_hdr : &packet->mad_hdr;
	size_t hdr_size = READ_ONCE(file->hdr_size);
	size_t len = umad_packet_len(packet);
	size_t least = min_t(size_t, len, IB_MGMT_MAD_SIZE);
	bool fits = count >= hdr_size + len;

	if (count < hdr_size + least)
		return ib_refuse(NULL, "read_mad", -EINVAL,
				 "a buffer of %zu bytes is below the minimum of %zu", count,
				 hdr_size + least);

	packet->hdr.length = hdr_size + len;
	if (copy_to_user(buf, &packet->hdr, min(hdr_size, sizeof(packet->hdr))) ||
	    copy_to_user(buf + hdr_size, data, fits ? len : least))
		return -EFAULT;
	return fits ? hdr_size + len : -ENOSPC;
}

static bool umad_readable(struct umad_file *file)
{
	guard(spinlock)(&file->lock);
	return !list_empty(&file->unread);
}

ssize_t umad_read(struct file *filp, char __user *buf, size_t count, loff_t *pos)
{
	struct umad_file *file = filp->private_data;
	struct umad_packet *packet;
	ssize_t ret;

	if (ib_check_range(NULL, "read_mad", "buffer size", count, READ_ONCE(file->hdr_size),
			   SIZE_MAX))
		return -EINVAL;

	for (;;) {
		if (!READ_ONCE(file->device))
			return ib_refuse(NULL, "read_mad", -EIO, "the device has been removed");
		packet = umad_dequeue(file);
		if (packet)
			break;
		if (filp->f_flags & O_NONBLOCK)
			return -EAGAIN;
		if (wait_event_interruptible(file->readable,
					     umad_readable(file) || !READ_ONCE(file->device)))
			return -ERESTARTSYS;
	}

	ret = umad_copy_packet(file, packet, buf, count);
	if (ret < 0)
		umad_requeue(file, packet);
	else
		umad_packet_free(packet);
	return ret;
}

__poll_t umad_poll(struct file *filp, struct poll_table_struct *wait)
{
	struct umad_file *file = filp->private_data;
	bool readable;

	poll_wait(filp, &file->readable, wait);
	readable = umad_readable(file);
	if (!READ_ONCE(file->device))
		return EPOLLERR;
	return EPOLLOUT | EPOLLWRNORM | (readable ? EPOLLIN | EPOLLRDNORM : 0);
}
