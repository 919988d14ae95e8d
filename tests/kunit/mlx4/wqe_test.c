// SPDX-License-Identifier: GPL-2.0
/* What the comparison with Linux's provider does not see of WQEs: sizes, stamps, inline data. */
#include <kunit/test.h>
#include <linux/unaligned.h>

#include "hw/mlx4/ah.h"
#include "hw/mlx4/wqe.h"

#define LARGEST_WQE	1024
#define UNTOUCHED	0xa5

static const struct mlx4_caps caps = { .max_sq_desc_sz = 1008 };

static u8 *new_wqe(struct kunit *test)
{
	u8 *wqe = kunit_kmalloc(test, LARGEST_WQE, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, wqe);
	return memset(wqe, UNTOUCHED, LARGEST_WQE);
}

/* Reads inline segments from @at as the adapter does, and returns how much data they had. */
static u32 gather(struct kunit *test, const u8 *wqe, u32 at, u32 end, u8 *data)
{
	u32 total = 0;

	while (at < end) {
		u32 head = get_unaligned_be32(wqe + at), length = head & ~MLX4_INLINE_SEG;

		KUNIT_ASSERT_TRUE(test, head & MLX4_INLINE_SEG);
		KUNIT_ASSERT_LE(test, at % 64 + 4 + length, 64);
		memcpy(data + total, wqe + at + 4, length);
		total += length;
		at = ALIGN(at + 4 + length, 16);
	}
	KUNIT_EXPECT_EQ(test, at, end);
	return total;
}

static void inline_data_of_any_length_fits_its_wqe_and_chunks(struct kunit *test)
{
	u8 *wqe = new_wqe(test), *sent = new_wqe(test), *got = new_wqe(test);

	get_random_bytes(sent, LARGEST_WQE);
	for (u32 length = 0; length <= 850; length++) {
		struct ib_sge sges[] = {
			{ (unsigned long)sent, length / 3 },
			{ 0, 0 },
			{ (unsigned long)sent + length / 3, length - length / 3 },
		};
		struct ib_rdma_wr write = {
			.wr = { .sg_list = sges, .num_sge = 3, .send_flags = IB_SEND_INLINE },
		};
		struct ib_qp_cap cap = { .max_inline_data = length };
		u32 size;

		write.wr.opcode = length % 2 ? IB_WR_RDMA_WRITE : IB_WR_SEND;
		size = mlx4_ib_build_send(wqe, IB_QPT_UC, false, &write.wr, NULL);
		KUNIT_ASSERT_LE(test, size, mlx4_ib_send_wqe_size(IB_QPT_UC, false, &cap));
		KUNIT_ASSERT_EQ(test, wqe[7] * 16, size);
		KUNIT_ASSERT_EQ(test, gather(test, wqe, length % 2 ? 32 : 16, size, got), length);
		KUNIT_ASSERT_MEMEQ(test, got, sent, length);
	}
}

static void an_empty_sge_is_not_taken_for_two_gigabytes(struct kunit *test)
{
	struct ib_sge sges[] = { { 0x1000, 0, 7 }, { 0x2000, 5, 8 } };
	struct ib_send_wr send = { .opcode = IB_WR_SEND, .sg_list = sges, .num_sge = 2 };
	struct ib_recv_wr recv = { .sg_list = sges, .num_sge = 2 };
	struct mlx4_wqe_data_seg *segments = (void *)new_wqe(test);

	KUNIT_EXPECT_EQ(test, mlx4_ib_build_send(segments, IB_QPT_RC, true, &send, NULL), 32);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(segments[1].byte_count), 5);

	mlx4_ib_build_recv(segments, 2, &recv);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(segments[0].addr), 0x2000);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(segments[1].lkey), MLX4_INVALID_LKEY);
}

static void publishing_leaves_the_chunks_beyond_the_wqe_stamped(struct kunit *test)
{
	u8 *wqe = new_wqe(test), *draft = new_wqe(test);

	memset(draft, 0x11, LARGEST_WQE);
	mlx4_ib_wqe_reset((__be32 *)wqe, 8);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(wqe), 0x80000000);
	KUNIT_EXPECT_EQ(test, wqe[256], UNTOUCHED);

	mlx4_ib_wqe_publish((__be32 *)wqe, (__be32 *)draft, 80, false);
	KUNIT_EXPECT_MEMEQ(test, wqe, draft, 80);
	KUNIT_EXPECT_EQ(test, wqe[80], UNTOUCHED);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(wqe + 128), U32_MAX);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(wqe + 192), U32_MAX);

	mlx4_ib_wqe_stamp((__be32 *)wqe, 8);
	mlx4_ib_wqe_publish((__be32 *)wqe, (__be32 *)draft, 64, true);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(wqe), 0x91111111);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(wqe + 64), U32_MAX);
}

static void a_send_queue_keeps_room_for_prefetching(struct kunit *test)
{
	for (enum ib_qp_type type = 0; type < IB_QPT_MAX; type++) {
		for (u32 sges = 0; sges <= 32; sges++) {
			struct ib_qp_cap cap = { .max_send_wr = 7 * sges, .max_send_sge = sges };
			struct mlx4_ib_shape sq;

			mlx4_ib_shape_sq(&sq, &caps, type, false, &cap);
			KUNIT_ASSERT_GE(test, sq.depth, cap.max_send_wr);
			KUNIT_ASSERT_GE(test, sq.max_sge, sges);
			KUNIT_ASSERT_GE(test, sq.shift, 6);
			KUNIT_ASSERT_GT(test, (sq.count - sq.depth) << sq.shift, 2048);
		}
	}
}

static void the_queue_with_the_larger_wqes_comes_first(struct kunit *test)
{
	struct mlx4_ib_shape sq = { .count = 64, .shift = 6 }, rq;

	mlx4_ib_shape_rq(&rq, 5, 3, 0);
	KUNIT_EXPECT_EQ(test, mlx4_ib_place_queues(&sq, &rq), 4096 + 8 * 64);
	KUNIT_EXPECT_EQ(test, rq.offset, 4096);

	/* The library rounds an inline size up. */
	mlx4_ib_shape_rq(&rq, 5, 1, 100);
	KUNIT_EXPECT_EQ(test, mlx4_ib_place_queues(&sq, &rq), 4096 + 8 * 128);
	KUNIT_EXPECT_EQ(test, sq.offset, 8 * 128);
}

/* A VLAN, IPv6, immediate data and padding, all at once. */
static void the_longest_headers_count_all_that_follows(struct kunit *test)
{
	static const u8 expected[MLX4_IB_MAX_HEADERS] = {
		2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x81, 0x00, 0x60, 0x09, 0x86, 0xdd,
		0x64, 0x81, 0x23, 0x45, 0, 44, 17, 33, 0xfd, [41] = 1, 0xfd, [57] = 2,
		0xc0, 0x00, 0x12, 0xb7, 0, 44, 0, 0,
		0x65, 0x30, 0xff, 0xff, 0, 0, 0, 1, 0, 0x12, 0x34, 0x56,
		0x80, 0x01, 0, 0, 0, 0, 0, 1,
		0xca, 0xfe, 0xf0, 0x0d,
	};
	const struct mlx4_ib_envelope envelope = { 1, 0x7123456, IB_QP1_QKEY, 0xffff };
	const struct ib_gid_attr sgid = {
		.gid.raw = { 0xfd, [15] = 1 },
		.gid_type = IB_GID_TYPE_ROCE_UDP_ENCAP,
	};
	const union ib_gid dgid = { .raw = { 0xfd, [15] = 2 } };
	struct mlx4_ib_ah ah = {
		.ib.attr.type = RDMA_AH_ATTR_TYPE_ROCE,
		.av.eth = { .mac = { 2, [5] = 2 }, .s_mac = { 2, [5] = 1 }, .vlan = htons(0x6009) },
	};
	struct ib_sge sge = { .length = 5 };
	struct ib_ud_wr wr = {
		.wr = { .opcode = IB_WR_SEND_WITH_IMM, .sg_list = &sge, .num_sge = 1 },
		.wr.ex.imm_data = cpu_to_be32(0xcafef00d),
		.ah = &ah.ib,
		.remote_qpn = 1,
	};
	u8 *wqe = new_wqe(test), *got = new_wqe(test);
	u32 size;

	rdma_move_grh_sgid_attr(&ah.ib.attr, &dgid, 0x12345, 33, 0x48, &sgid);
	size = mlx4_ib_build_send(wqe, IB_QPT_GSI, true, &wr.wr, &envelope);
	KUNIT_ASSERT_EQ(test, size, mlx4_ib_wqe_overhead(IB_QPT_GSI, false) + 16);
	KUNIT_EXPECT_EQ(test, gather(test, wqe, 16, size - 32, got), sizeof(expected));
	KUNIT_EXPECT_MEMEQ(test, got, expected, sizeof(expected));
}

static struct kunit_case wqe_cases[] = {
	KUNIT_CASE(inline_data_of_any_length_fits_its_wqe_and_chunks),
	KUNIT_CASE(an_empty_sge_is_not_taken_for_two_gigabytes),
	KUNIT_CASE(publishing_leaves_the_chunks_beyond_the_wqe_stamped),
	KUNIT_CASE(a_send_queue_keeps_room_for_prefetching),
	KUNIT_CASE(the_queue_with_the_larger_wqes_comes_first),
	KUNIT_CASE(the_longest_headers_count_all_that_follows),
	{}
};

static struct kunit_suite wqe_suite = { .name = "mlx4_wqe", .test_cases = wqe_cases };

kunit_test_suite(wqe_suite);
