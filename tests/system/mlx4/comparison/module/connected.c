// SPDX-License-Identifier: GPL-2.0
/* The requests of RC and UC QPs. */
#include <linux/scatterlist.h>

#include "script.h"

/* Where the fast-registered region is for its users, but for its offset in the page. */
#define REGION_BASE	0x10000000000
#define REGION_OFFSET	0x108
#define REGION_SIZE	(3 * PAGE_SIZE - 0x200)

static struct ib_rdma_wr rdma(const struct script *script, enum ib_wr_opcode opcode)
{
	return (struct ib_rdma_wr){
		.wr.opcode = opcode,
		.remote_addr = script->dma + TARGET,
		.rkey = script->pd->unsafe_global_rkey,
	};
}

/* Only on RC does a write's completion say that it has arrived. */
static void expect_written(const struct pair *pair, u32 length)
{
	unsigned long deadline = jiffies + PATIENCE;
	const u8 *buffer = pair->script->buffer;

	while (memcmp(buffer + TARGET, buffer, length)) {
		CHECK(pair->sender->qp_type == IB_QPT_UC);
		CHECK(time_before(jiffies, deadline));
		cond_resched();
	}
}

static void run_writes(const struct pair *pair)
{
	struct script *script = pair->script;
	struct ib_rdma_wr wr = rdma(script, IB_WR_RDMA_WRITE);

	step(script, pair->group, "write");
	CHECK(post(pair, &wr.wr, 3000).opcode == IB_WC_RDMA_WRITE);
	expect_written(pair, 3000);
	step(script, pair->group, "write-immediate");
	wr.wr.opcode = IB_WR_RDMA_WRITE_WITH_IMM;
	wr.wr.ex.imm_data = cpu_to_be32(0x05060708);
	CHECK(exchange(pair, &wr.wr, 3001).opcode == IB_WC_RECV_RDMA_WITH_IMM);
}

static void run_read(const struct pair *pair)
{
	struct script *script = pair->script;
	struct ib_rdma_wr wr = rdma(script, IB_WR_RDMA_READ);
	struct ib_wc wc;

	step(script, pair->group, "read");
	script->buffer[TARGET + 2999]++;
	wc = post(pair, &wr.wr, 3000);
	CHECK(wc.opcode == IB_WC_RDMA_READ && wc.byte_len == 3000);
	CHECK(!memcmp(script->buffer + TARGET, script->buffer, 3000));
}

static void run_atomics(const struct pair *pair, const struct ib_mr *mr)
{
	static const struct {
		const char *name;
		enum ib_wr_opcode opcode;
		enum ib_wc_opcode completes_as;
		u64 compare_add, compare_add_mask, swap, swap_mask, before, after;
	} cases[] = {
		{ "compare-swap", IB_WR_ATOMIC_CMP_AND_SWP, IB_WC_COMP_SWAP, 5, 0, 9, 0, 5, 9 },
		{ "fetch-add", IB_WR_ATOMIC_FETCH_AND_ADD, IB_WC_FETCH_ADD,
		  0x0101, 0, 0, 0, 0x01ff, 0x0300 },
		{ "masked-compare-swap", IB_WR_MASKED_ATOMIC_CMP_AND_SWP, IB_WC_MASKED_COMP_SWAP,
		  0xff34, 0x00ff, 0xabcd, 0x0ff0, 0x1234, 0x1bc4 },
		/* Two fields of a byte: the lower one overflows, and keeps that to itself. */
		{ "masked-fetch-add", IB_WR_MASKED_ATOMIC_FETCH_AND_ADD, IB_WC_MASKED_FETCH_ADD,
		  0x0101, 0x0080, 0, 0, 0x01ff, 0x0200 },
	};
	struct script *script = pair->script;
	u64 *operand = (u64 *)(script->buffer + TARGET + REGION_OFFSET);
	u64 *fetched = (u64 *)script->buffer;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ib_atomic_wr wr = {
			.wr = { .opcode = cases[i].opcode, .send_flags = i % 2 * IB_SEND_FENCE },
			.remote_addr = mr->iova,
			.rkey = mr->rkey,
			.compare_add = cases[i].compare_add,
			.compare_add_mask = cases[i].compare_add_mask,
			.swap = cases[i].swap,
			.swap_mask = cases[i].swap_mask,
		};

		step(script, pair->group, cases[i].name);
		*operand = cases[i].before;
		CHECK(post(pair, &wr.wr, sizeof(u64)).opcode == cases[i].completes_as);
		CHECK(*fetched == cases[i].before && *operand == cases[i].after);
	}
}

/* Registering needs the region free, so each round proves the last one's invalidation. */
static void register_and_write(const struct pair *pair, struct ib_mr *mr, int access)
{
	struct script *script = pair->script;
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .mr = mr, .access = access };
	struct ib_rdma_wr write = { .wr.opcode = IB_WR_RDMA_WRITE };
	struct scatterlist sg;

	step(script, "fast-mr", "register");
	sg_init_table(&sg, 1);
	sg_dma_address(&sg) = script->dma + TARGET + REGION_OFFSET;
	sg_dma_len(&sg) = REGION_SIZE;
	CHECK(ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE) == 1);
	mr->iova = REGION_BASE + REGION_OFFSET;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	reg.key = mr->rkey;
	CHECK(post(pair, &reg.wr, 0).opcode == IB_WC_REG_MR);

	write.remote_addr = mr->iova;
	write.rkey = mr->rkey;
	memset(script->buffer + TARGET, 0, TARGET);
	post(pair, &write.wr, REGION_SIZE);
	CHECK(!memcmp(script->buffer + TARGET + REGION_OFFSET, script->buffer, REGION_SIZE));
}

static void run_fast_registration(const struct pair *pair)
{
	struct ib_send_wr invalidate = { .opcode = IB_WR_LOCAL_INV };
	struct script *script = pair->script;
	struct ib_mr *mr;
	struct ib_wc wc;

	step(script, "fast-mr", "allocate");
	mr = MADE(ib_alloc_mr(script->pd, IB_MR_TYPE_MEM_REG, 13));
	register_and_write(pair, mr, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);
	step(script, "fast-mr", "invalidate-locally");
	invalidate.ex.invalidate_rkey = mr->rkey;
	CHECK(post(pair, &invalidate, 0).opcode == IB_WC_LOCAL_INV);
	register_and_write(pair, mr, IB_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
	run_atomics(pair, mr);
	step(script, "fast-mr", "invalidate-remotely");
	invalidate.opcode = IB_WR_SEND_WITH_INV;
	invalidate.ex.invalidate_rkey = mr->rkey;
	wc = exchange(pair, &invalidate, 10);
	CHECK(wc.wc_flags & IB_WC_WITH_INVALIDATE && wc.ex.invalidate_rkey == mr->rkey);
	register_and_write(pair, mr, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);
	step(script, "fast-mr", "free");
	CHECK(!ib_dereg_mr(mr));
}

/* Enough of them to go round the queue twice, so that the owner bit flips and flips back. */
static void run_chains(const struct pair *pair)
{
	struct script *script = pair->script;
	struct ib_sge list[] = { piece(script, 0, 1), piece(script, 8, 2), piece(script, 16, 3) };
	struct ib_rdma_wr chain[8];

	step(script, pair->group, "chains");
	for (int round = 0; round < 18; round++) {
		for (int i = 0; i < ARRAY_SIZE(chain); i++) {
			chain[i] = rdma(script, IB_WR_RDMA_WRITE);
			chain[i].wr.wr_id = i;
			chain[i].wr.sg_list = list;
			chain[i].wr.num_sge = (round + i) % (ARRAY_SIZE(list) + 1);
			if (i + 1 < ARRAY_SIZE(chain))
				chain[i].wr.next = &chain[i + 1].wr;
			else
				chain[i].wr.send_flags = IB_SEND_SIGNALED;
		}
		CHECK(!ib_post_send(pair->sender, &chain[0].wr, NULL));
		CHECK(expect(script->send_cq, IB_WC_SUCCESS).wr_id == ARRAY_SIZE(chain) - 1);
	}
}

static void run_shared_receives(struct script *script)
{
	struct ib_srq_init_attr init = { .attr = { .max_wr = 3, .max_sge = 3 } };
	struct ib_send_wr wr = {};
	struct ib_srq *srq;
	struct pair pair;

	step(script, "srq", "create");
	srq = MADE(ib_create_srq(script->pd, &init));
	step(script, "srq", "arm-and-query");
	init.attr.srq_limit = 2;
	CHECK(!ib_modify_srq(srq, &init.attr, IB_SRQ_LIMIT));
	CHECK(!ib_query_srq(srq, &init.attr) && init.attr.srq_limit == 2);
	pair = open_pair(script, "srq-qp", (struct ib_qp_init_attr){
		.qp_type = IB_QPT_RC, .srq = srq, .sq_sig_type = IB_SIGNAL_ALL_WR
	});
	/* More than the queue holds, so that entries come back through its free list. */
	for (int round = 0; round < 3; round++)
		run_sends(&pair, &wr);
	close_pair(&pair);
	step(script, "srq", "destroy");
	ib_destroy_srq(srq);
}

void run_connections(struct script *script)
{
	struct ib_qp_init_attr attr = { .qp_type = IB_QPT_RC, .sq_sig_type = IB_SIGNAL_REQ_WR };
	struct pair pair = open_pair(script, "rc", attr);
	struct ib_send_wr wr = {};

	run_sends(&pair, &wr);
	run_writes(&pair);
	run_read(&pair);
	run_fast_registration(&pair);
	run_chains(&pair);
	close_pair(&pair);

	attr.qp_type = IB_QPT_UC;
	pair = open_pair(script, "uc", attr);
	run_sends(&pair, &wr);
	run_writes(&pair);
	close_pair(&pair);

	run_shared_receives(script);
}
