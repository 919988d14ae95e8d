// SPDX-License-Identifier: GPL-2.0
/*
 * A kernel consumer of rdma_cm and verbs, for either stack. Loading it connects to
 * `endpoint serve`, moves data through fast-registered memory and checks it, and
 * disconnects. It fails to load if anything is not as it should be, and logs the line.
 */
#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/scatterlist.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include "protocol.h"

#define MAX_PAGES	64
#define DEPTH		16
#define RECEIVES	4
#define PATIENCE	(30 * HZ)

static char *address = "", *port = "";
module_param(address, charp, 0);
module_param(port, charp, 0);

/* Pages that are not contiguous, behind one MR. */
struct region {
	struct ib_mr *mr;
	struct page *pages[MAX_PAGES];
	struct scatterlist list[MAX_PAGES];
	int count;
};

struct request {
	struct ib_cqe cqe;
	struct completion done;
	struct ib_wc wc;
};

struct boxes {
	struct note in[RECEIVES], out;
};

static struct rdma_cm_id *id;
static struct ib_pd *pd;
static struct ib_cq *send_cq, *receive_cq;
static struct region source, sink;
static struct request sent, received[RECEIVES];
static unsigned int next_receive;
static struct boxes *boxes;
static u64 boxes_address;
static struct note remote;

static DECLARE_WAIT_QUEUE_HEAD(event_wait);
static unsigned long events_seen;
static bool failed;

/* Steps do nothing after the first failure, so that they can be written in a row. */
#define check(holds) note_outcome(!failed && (holds), __LINE__)

static bool note_outcome(bool holds, int line)
{
	if (!holds && !failed)
		pr_err("failed at line %d\n", line);
	failed |= !holds;
	return holds;
}

static int on_event(struct rdma_cm_id *unused, struct rdma_cm_event *event)
{
	set_bit(event->event, &events_seen);
	wake_up(&event_wait);
	return 0;
}

static bool event_comes(enum rdma_cm_event_type type)
{
	return wait_event_timeout(event_wait, test_bit(type, &events_seen), PATIENCE);
}

static void on_completion(struct ib_cq *unused, struct ib_wc *wc)
{
	struct request *request = container_of(wc->wr_cqe, struct request, cqe);

	request->wc = *wc;
	complete(&request->done);
}

static struct ib_cqe *begin(struct request *request)
{
	request->cqe.done = on_completion;
	init_completion(&request->done);
	return &request->cqe;
}

static bool ends(struct request *request, enum ib_wc_status status)
{
	return wait_for_completion_timeout(&request->done, PATIENCE) &&
	       request->wc.status == status;
}

/* Posts a chain of which @last alone is signalled. */
static void run(struct ib_send_wr *first, struct ib_send_wr *last, enum ib_wc_opcode opcode)
{
	last->wr_cqe = begin(&sent);
	last->send_flags |= IB_SEND_SIGNALED;
	check(!ib_post_send(id->qp, first, NULL));
	check(ends(&sent, IB_WC_SUCCESS));
	check(sent.wc.opcode == opcode);
}

static struct ib_sge box(const struct note *note)
{
	return (struct ib_sge){
		.addr = boxes_address + ((void *)note - (void *)boxes),
		.length = sizeof(*note),
		.lkey = pd->local_dma_lkey,
	};
}

static void post_receive(unsigned int slot)
{
	struct ib_sge span = box(&boxes->in[slot]);
	struct ib_recv_wr wr = { .wr_cqe = begin(&received[slot]), .sg_list = &span, .num_sge = 1 };

	check(!ib_post_recv(id->qp, &wr, NULL));
}

/* Sends @note after @before, if there is that, and returns the reply and its completion. */
static struct ib_wc converse(struct ib_send_wr *before, struct note *note, int flags)
{
	struct ib_sge span = box(&boxes->out);
	struct ib_send_wr wr = {
		.sg_list = &span, .num_sge = 1, .opcode = IB_WR_SEND, .send_flags = flags
	};
	unsigned int slot = next_receive++ % RECEIVES;
	struct ib_wc wc;

	boxes->out = *note;
	if (flags & IB_SEND_INLINE)
		span.addr = (uintptr_t)note;
	if (before)
		before->next = &wr;
	run(before ?: &wr, &wr, IB_WC_SEND);
	check(ends(&received[slot], IB_WC_SUCCESS));
	wc = received[slot].wc;
	check(wc.opcode == IB_WC_RECV && wc.byte_len == sizeof(*note));
	*note = boxes->in[slot];
	if (!failed)
		post_receive(slot);
	return wc;
}

/* The region starts @offset bytes into its first page, and ends with its last. */
static void register_region(struct region *region, int count, unsigned int offset, int access)
{
	struct ib_reg_wr wr = { .wr.opcode = IB_WR_REG_MR, .mr = region->mr, .access = access };

	if (failed)
		return;
	sg_init_table(region->list, count);
	for (int i = 0; i < count; i++)
		sg_set_page(&region->list[i], region->pages[MAX_PAGES - 1 - i],
			    PAGE_SIZE - (i ? 0 : offset), i ? 0 : offset);
	if (!check(ib_dma_map_sg(id->device, region->list, count, DMA_BIDIRECTIONAL) == count))
		return;
	region->count = count;
	check(ib_map_mr_sg(region->mr, region->list, count, NULL, PAGE_SIZE) == count);
	ib_update_fast_reg_key(region->mr, ib_inc_rkey(region->mr->rkey));
	wr.key = region->mr->rkey;
	run(&wr.wr, &wr.wr, IB_WC_REG_MR);
}

static void unmap_region(struct region *region)
{
	if (region->count)
		ib_dma_unmap_sg(id->device, region->list, region->count, DMA_BIDIRECTIONAL);
	region->count = 0;
}

static struct ib_rdma_wr transfer(enum ib_wr_opcode opcode, struct region *region,
				  struct ib_sge *span)
{
	*span = (struct ib_sge){ region->mr->iova, region->mr->length, region->mr->lkey };
	return (struct ib_rdma_wr){
		.wr = { .sg_list = span, .num_sge = 1, .opcode = opcode },
		.remote_addr = remote.address,
		.rkey = remote.stag,
	};
}

static void invalidate(struct region *region)
{
	struct ib_send_wr wr = {
		.opcode = IB_WR_LOCAL_INV,
		.send_flags = IB_SEND_FENCE,
		.ex.invalidate_rkey = region->mr->rkey,
	};

	run(&wr, &wr, IB_WC_LOCAL_INV);
}

static void invalidate_by_peer(struct region *region)
{
	struct note note = { .kind = NOTE_INVALIDATE, .stag = region->mr->rkey };
	struct ib_wc wc = converse(NULL, &note, 0);

	check(wc.wc_flags & IB_WC_WITH_INVALIDATE && wc.ex.invalidate_rkey == region->mr->rkey);
}

enum invalidation { LOCALLY, BY_READ, BY_PEER };

/* Registering the same MRs in the next round shows that they were invalidated. */
static void round_trip(int count, unsigned int offset, enum invalidation how)
{
	struct note note = { .address = count };
	struct ib_rdma_wr wr;
	struct ib_sge span;

	for (int i = 0; i < MAX_PAGES; i++)
		get_random_bytes(page_address(source.pages[i]), PAGE_SIZE);
	register_region(&source, count, offset, 0);
	register_region(&sink, count, offset, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);

	wr = transfer(IB_WR_RDMA_WRITE, &source, &span);
	converse(&wr.wr, &note, how == BY_READ ? IB_SEND_INLINE : 0);
	check(note.address == count);
	wr = transfer(how == BY_READ ? IB_WR_RDMA_READ_WITH_INV : IB_WR_RDMA_READ, &sink, &span);
	run(&wr.wr, &wr.wr, IB_WC_RDMA_READ);
	check(sent.wc.byte_len == span.length);

	invalidate(&source);
	if (how == LOCALLY)
		invalidate(&sink);
	else if (how == BY_PEER)
		invalidate_by_peer(&sink);
	unmap_region(&source);
	unmap_region(&sink);
	for (int i = 0; i < count; i++, offset = 0)
		check(!memcmp(page_address(source.pages[MAX_PAGES - 1 - i]) + offset,
			      page_address(sink.pages[MAX_PAGES - 1 - i]) + offset,
			      PAGE_SIZE - offset));
}

/* The window begins with what the last round wrote. */
static void read_into_dma_region(void)
{
	struct ib_sge span = box(&boxes->out);
	struct ib_rdma_wr wr = {
		.wr = { .sg_list = &span, .num_sge = 1, .opcode = IB_WR_RDMA_READ },
		.remote_addr = remote.address,
		.rkey = remote.stag,
	};

	span.lkey = pd->unsafe_global_rkey;
	run(&wr.wr, &wr.wr, IB_WC_RDMA_READ);
	check(!memcmp(&boxes->out, page_address(source.pages[MAX_PAGES - 1]), span.length));
}

/* A key that was invalidated ends the connection, and all that is posted comes back. */
static void use_stale_key(void)
{
	struct ib_sge span;
	struct ib_rdma_wr wr = transfer(IB_WR_RDMA_WRITE, &source, &span);

	wr.wr.wr_cqe = begin(&sent);
	wr.wr.send_flags = IB_SEND_SIGNALED;
	check(!ib_post_send(id->qp, &wr.wr, NULL));
	check(ends(&sent, IB_WC_LOC_ACCESS_ERR));
	check(event_comes(RDMA_CM_EVENT_DISCONNECTED));
	for (int slot = 0; slot < RECEIVES; slot++)
		check(ends(&received[slot], IB_WC_WR_FLUSH_ERR));
}

static void talk(void)
{
	struct rdma_conn_param parameters = { .initiator_depth = 1, .responder_resources = 1 };
	int most = min_t(int, MAX_PAGES, id->device->attrs.max_fast_reg_page_list_len);

	for (int slot = 0; slot < RECEIVES; slot++)
		post_receive(slot);
	check(!rdma_connect(id, &parameters));
	check(event_comes(RDMA_CM_EVENT_ESTABLISHED));
	remote.kind = NOTE_WHERE;
	converse(NULL, &remote, 0);

	/* A provider has three ways to pass a page list, by its length. */
	round_trip(1, 100, BY_READ);
	round_trip(2, 0, BY_PEER);
	round_trip(2, 4095, LOCALLY);
	round_trip(9, 8, BY_PEER);
	round_trip(most, 1, BY_READ);
	round_trip(3, 0, LOCALLY);
	read_into_dma_region();
	use_stale_key();
	if (!failed)
		ib_drain_qp(id->qp);
}

static void alloc_region(struct region *region)
{
	u32 most = min_t(u32, MAX_PAGES, id->device->attrs.max_fast_reg_page_list_len);

	for (int i = 0; i < MAX_PAGES; i++) {
		region->pages[i] = alloc_page(GFP_KERNEL);
		check(region->pages[i]);
	}
	region->mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, most);
	check(!IS_ERR(region->mr));
}

static void free_region(struct region *region)
{
	if (!IS_ERR(region->mr))
		ib_dereg_mr(region->mr);
	for (int i = 0; i < MAX_PAGES; i++)
		if (region->pages[i])
			__free_page(region->pages[i]);
}

static void talk_on_queue_pair(void)
{
	struct ib_qp_init_attr attributes = {
		.send_cq = send_cq,
		.recv_cq = receive_cq,
		.cap = {
			.max_send_wr = DEPTH,
			.max_recv_wr = DEPTH,
			.max_send_sge = 1,
			.max_recv_sge = 1,
			.max_inline_data = sizeof(struct note),
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};

	alloc_region(&source);
	alloc_region(&sink);
	boxes = dma_alloc_coherent(id->device->dma_device, sizeof(*boxes), &boxes_address,
				   GFP_KERNEL);
	if (check(boxes) && check(!rdma_create_qp(id, pd, &attributes))) {
		talk();
		rdma_destroy_qp(id);
	}
	if (boxes)
		dma_free_coherent(id->device->dma_device, sizeof(*boxes), boxes, boxes_address);
	free_region(&source);
	free_region(&sink);
}

static void talk_on_device(void)
{
	pd = ib_alloc_pd(id->device, IB_PD_UNSAFE_GLOBAL_RKEY);
	if (!check(!IS_ERR(pd)))
		return;
	send_cq = ib_alloc_cq(id->device, NULL, DEPTH, 0, IB_POLL_SOFTIRQ);
	receive_cq = ib_alloc_cq(id->device, NULL, 100, 0, IB_POLL_WORKQUEUE);
	if (check(!IS_ERR(send_cq) && !IS_ERR(receive_cq)))
		talk_on_queue_pair();
	if (!IS_ERR(receive_cq))
		ib_free_cq(receive_cq);
	if (!IS_ERR(send_cq))
		ib_free_cq(send_cq);
	ib_dealloc_pd(pd);
}

static int __init consumer_init(void)
{
	struct net *net = current->nsproxy->net_ns;
	struct sockaddr_storage server = {};

	if (inet_pton_with_scope(net, AF_UNSPEC, address, port, &server))
		return -EINVAL;
	id = rdma_create_id(net, on_event, NULL, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);

	check(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&server, 20000));
	check(event_comes(RDMA_CM_EVENT_ADDR_RESOLVED));
	check(!rdma_resolve_route(id, 20000));
	if (check(event_comes(RDMA_CM_EVENT_ROUTE_RESOLVED)))
		talk_on_device();
	rdma_destroy_id(id);
	return failed ? -EIO : 0;
}

static void __exit consumer_exit(void)
{
}

module_init(consumer_init);
module_exit(consumer_exit);
MODULE_DESCRIPTION("A test of kernel verbs over iWARP");
MODULE_LICENSE("GPL");
