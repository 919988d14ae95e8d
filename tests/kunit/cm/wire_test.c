// SPDX-License-Identifier: GPL-2.0
/* The CM's message formats. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "core/cm/ib/wire.h"

#define CLIENT_ID	0x06d17134
#define SERVER_ID	0xa41b5d36
#define TID(low)	cpu_to_be64(0x200000000ULL | (low))
#define IPV4_GID(host)	{ .raw = { [10] = 0xff, 0xff, 192, 168, 1, (host) } }

/* The header that rdma_cm puts into the private data. */
#define IP_HEADER(high, low) \
	{ 0, 0x40, (high), (low), [16] = 192, 168, 1, 2, [32] = 192, 168, 1, 1 }

static const u8 rping_header[] = IP_HEADER(0xbe, 0x3e);
static const u8 udaddy_header[] = IP_HEADER(0xcf, 0x00);

/*
 * What Debian's Linux 6.12 sent for rping and udaddy over its own rxe, without
 * trailing zeros, and what that means.
 */
static const struct sample {
	const char *name;
	const char *hex[8];
	struct ibcm_msg msg;
} samples[] = {
	{
		"REQ",
		{
			"0107020300000000000000023471d1060010000000000000",
			"06d17134000000000000000001061d2f505400fffe0001020000000000000000",
			"0000120100000001000000a0bdb391a7ffff37f0ffffffff0000000000000000",
			"0000ffffc0a8010200000000000000000000ffffc0a80101726b100000400088",
			"0000000000000000000000000000000000000000000000000000000000000000",
			"0000000000000000000000000040be3e000000000000000000000000c0a80102",
			"000000000000000000000000c0a80101",
		},
		{
			.type = IBCM_REQ, .tid = TID(0x3471d106), .sender_id = CLIENT_ID,
			.service_id = cpu_to_be64(0x01060000 + 7471), .pkey = 0xffff,
			.private_data = rping_header, .private_data_len = sizeof(rping_header),
			.qp = {
				.ca_guid = cpu_to_be64(0x505400fffe000102), .qpn = 0x12,
				.starting_psn = 0xbdb391, .responder_resources = 1,
				.initiator_depth = 1, .rnr_retry_count = 7,
			},
			.req = {
				.primary = {
					.sender_gid = IPV4_GID(2), .receiver_gid = IPV4_GID(1),
					.sender_lid = 0xffff, .receiver_lid = 0xffff,
					.flow_label = 0x726b1, .hop_limit = 64, .ack_timeout = 17,
				},
				.transport = IBCM_TRANSPORT_RC, .mtu = IB_MTU_1024,
				.retry_count = 7, .max_cm_retries = 15,
				.sender_response_timeout = 20, .receiver_response_timeout = 20,
			},
		},
	}, {
		"REP",
		{
			"0107020300000000000000023471d1060013000000000000",
			"a41b5d3606d1713400000000000011000000000098efaa00010178e0505400ff",
			"fe000101",
		},
		{
			.type = IBCM_REP, .tid = TID(0x3471d106),
			.sender_id = SERVER_ID, .receiver_id = CLIENT_ID,
			.qp = {
				.ca_guid = cpu_to_be64(0x505400fffe000101), .qpn = 0x11,
				.starting_psn = 0x98efaa, .responder_resources = 1,
				.initiator_depth = 1, .rnr_retry_count = 7,
			},
			.rep.target_ack_delay = 15,
		},
	}, {
		"RTU",
		{
			"0107020300000000000000023471d1060014000000000000",
			"06d17134a41b5d36",
		},
		{
			.type = IBCM_RTU, .tid = TID(0x3471d106),
			.sender_id = CLIENT_ID, .receiver_id = SERVER_ID,
		},
	}, {
		"DREQ",
		{
			"0107020300000000000000023471d1060015000000000000",
			"06d17134a41b5d36000011",
		},
		{
			.type = IBCM_DREQ, .tid = TID(0x3471d106),
			.sender_id = CLIENT_ID, .receiver_id = SERVER_ID, .dreq.receiver_qpn = 0x11,
		},
	}, {
		"DREP",
		{
			"0107020300000000000000023471d1060016000000000000",
			"a41b5d3606d17134",
		},
		{
			.type = IBCM_DREP, .tid = TID(0x3471d106),
			.sender_id = SERVER_ID, .receiver_id = CLIENT_ID,
		},
	}, {
		"REJ",
		{
			"0107020300000000000000023471d1070012000000000000",
			"0000000007d1713400000008",
		},
		{
			.type = IBCM_REJ, .tid = TID(0x3471d107), .receiver_id = 0x07d17134,
			.about = IBCM_ABOUT_REQ, .rej.reason = IB_CM_REJ_INVALID_SERVICE_ID,
		},
	}, {
		"SIDR_REQ",
		{
			"0107020300000000000000023471d1050017000000000000",
			"05d17134ffff00000000000001111c060040cf00000000000000000000000000",
			"c0a80102000000000000000000000000c0a80101",
		},
		{
			.type = IBCM_SIDR_REQ, .tid = TID(0x3471d105), .sender_id = 0x05d17134,
			.service_id = cpu_to_be64(0x01110000 + 7174), .pkey = 0xffff,
			.private_data = udaddy_header, .private_data_len = sizeof(udaddy_header),
		},
	}, {
		"SIDR_REP",
		{
			"0107020300000000000000023471d1050018000000000000",
			"05d1713400000000000012000000000001111c0601234567",
		},
		{
			.type = IBCM_SIDR_REP, .tid = TID(0x3471d105), .receiver_id = 0x05d17134,
			.service_id = cpu_to_be64(0x01110000 + 7174),
			.sidr_rep = { .qpn = 0x12, .qkey = 0x01234567 },
		},
	},
};

KUNIT_ARRAY_PARAM_DESC(sample, samples, name);

static void builds_and_parses_what_stock_sends(struct kunit *test)
{
	const struct sample *sample = test->param_value;
	struct ib_mad *stock = kunit_kzalloc(test, sizeof(*stock), GFP_KERNEL);
	struct ibcm_msg parsed;
	struct ib_mad built;
	size_t length = 0;

	KUNIT_ASSERT_NOT_NULL(test, stock);
	for (const char *const *hex = sample->hex; *hex; length += strlen(*hex++) / 2)
		KUNIT_ASSERT_EQ(test, hex2bin((u8 *)stock + length, *hex, strlen(*hex) / 2), 0);

	memset(&built, 0xee, sizeof(built));
	ibcm_build(&built, &sample->msg);
	KUNIT_EXPECT_MEMEQ(test, &built, stock, sizeof(built));

	KUNIT_ASSERT_EQ(test, ibcm_parse(&parsed, stock), 0);
	if (sample->msg.private_data)
		KUNIT_EXPECT_MEMEQ(test, parsed.private_data, sample->msg.private_data,
				   sample->msg.private_data_len);
	parsed.private_data = sample->msg.private_data;
	parsed.private_data_len = sample->msg.private_data_len;
	parsed.info = NULL;
	KUNIT_EXPECT_MEMEQ(test, &parsed, &sample->msg, sizeof(parsed));
}

#define FIELD(kind, member, value, at, ...)					\
	{ #kind " " #member, { .type = IBCM_##kind, .member = (value) }, (at), { __VA_ARGS__ } }

/* The fields that are zero in the samples, each alone, and the bytes that it comes to. */
static const struct field {
	const char *name;
	struct ibcm_msg msg;
	unsigned int at;
	u8 bytes[9];
} fields[] = {
	FIELD(REQ, ece.vendor_id, 0x123456, 5, 0x12, 0x34, 0x56),
	FIELD(REQ, qp.qkey, 0x12345678, 28, 0x12, 0x34, 0x56, 0x78),
	FIELD(REQ, qp.responder_resources, 0x81, 35, 0x81),
	FIELD(REQ, qp.initiator_depth, 0x81, 39, 0x81),
	FIELD(REQ, req.receiver_response_timeout, 31, 43, 0xf8),
	FIELD(REQ, req.transport, IBCM_TRANSPORT_UC, 43, 0x02),
	FIELD(REQ, qp.flow_control, 1, 43, 0x01),
	FIELD(REQ, req.retry_count, 7, 47, 0x07),
	FIELD(REQ, qp.srq, 1, 51, 0x08),
	FIELD(REQ, req.primary.sender_lid, 0x1234, 52, 0x12, 0x34),
	FIELD(REQ, req.primary.rate, 0x3f, 91, 0x3f),
	FIELD(REQ, req.primary.traffic_class, 0x81, 92, 0x81),
	FIELD(REQ, req.primary.sl, 9, 94, 0x90),
	FIELD(REQ, req.primary.subnet_local, 1, 94, 0x08),
	FIELD(REQ, req.alternate.sender_lid, 0x1234, 96, 0x12, 0x34),
	FIELD(REQ, req.alternate.receiver_lid, 0x1234, 98, 0x12, 0x34),
	FIELD(REQ, req.alternate.sender_gid.raw[15], 1, 115, 0x01),
	FIELD(REQ, req.alternate.receiver_gid.raw[15], 1, 131, 0x01),
	FIELD(REQ, req.alternate.flow_label, 0xabcde, 132, 0xab, 0xcd, 0xe0),
	FIELD(REQ, req.alternate.rate, 0x3f, 135, 0x3f),
	FIELD(REQ, req.alternate.traffic_class, 0x81, 136, 0x81),
	FIELD(REQ, req.alternate.hop_limit, 0x81, 137, 0x81),
	FIELD(REQ, req.alternate.sl, 9, 138, 0x90),
	FIELD(REQ, req.alternate.subnet_local, 1, 138, 0x08),
	FIELD(REQ, req.alternate.ack_timeout, 31, 139, 0xf8),
	FIELD(MRA, about, IBCM_ABOUT_REP, 8, 0x40),
	FIELD(MRA, mra.service_timeout, 24, 9, 0xc0),
	FIELD(REJ, about, IBCM_ABOUT_OTHER, 8, 0x80),
	FIELD(REJ, info_len, 72, 9, 0x90),
	FIELD(REP, qp.qkey, 0x12345678, 8, 0x12, 0x34, 0x56, 0x78),
	FIELD(REP, ece.vendor_id, 0x123456, 15, 0x12, 0, 0, 0, 0x34, 0, 0, 0, 0x56),
	FIELD(REP, qp.responder_resources, 0x81, 24, 0x81),
	FIELD(REP, rep.failover_accepted, 3, 26, 0x06),
	FIELD(REP, qp.flow_control, 1, 26, 0x01),
	FIELD(REP, qp.srq, 1, 27, 0x10),
	FIELD(SIDR_REP, sidr_rep.status, IB_SIDR_REJECT, 4, 0x02),
	FIELD(SIDR_REP, info_len, 72, 5, 72),
	FIELD(SIDR_REP, ece.vendor_id, 0x123456, 6, 0x12, 0x34, 0, 0, 0, 0x56),
	FIELD(APR, apr.status, IBCM_APR_UNSUPPORTED, 9, 0x02),
};

static void each_field_has_its_place(struct kunit *test)
{
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		u8 expected[IB_MGMT_MAD_DATA] = {};
		struct ibcm_msg parsed;
		struct ib_mad mad;

		memcpy(expected + field->at, field->bytes, sizeof(field->bytes));
		ibcm_build(&mad, &field->msg);
		KUNIT_EXPECT_MEMEQ_MSG(test, mad.data, expected, sizeof(expected), "%s",
				       field->name);

		KUNIT_ASSERT_EQ(test, ibcm_parse(&parsed, &mad), 0);
		parsed.private_data = NULL;
		parsed.private_data_len = 0;
		parsed.info = NULL;
		KUNIT_EXPECT_MEMEQ_MSG(test, &parsed, &field->msg, sizeof(parsed), "%s",
				       field->name);
	}
}

static void a_wide_number_spares_its_neighbours(struct kunit *test)
{
	struct ibcm_msg msg = { .type = IBCM_REQ, .req.retry_count = 0xff };
	struct ib_mad mad;

	ibcm_build(&mad, &msg);
	KUNIT_EXPECT_EQ(test, mad.data[47], 0x07);
}

static void private_data_has_the_published_sizes(struct kunit *test)
{
	static const int sizes[] = {
		[IBCM_REQ] = IB_CM_REQ_PRIVATE_DATA_SIZE,
		[IBCM_MRA] = IB_CM_MRA_PRIVATE_DATA_SIZE,
		[IBCM_REJ] = IB_CM_REJ_PRIVATE_DATA_SIZE,
		[IBCM_REP] = IB_CM_REP_PRIVATE_DATA_SIZE,
		[IBCM_RTU] = IB_CM_RTU_PRIVATE_DATA_SIZE,
		[IBCM_DREQ] = IB_CM_DREQ_PRIVATE_DATA_SIZE,
		[IBCM_DREP] = IB_CM_DREP_PRIVATE_DATA_SIZE,
		[IBCM_SIDR_REQ] = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
		[IBCM_SIDR_REP] = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE,
	};

	for (int type = 0; type < ARRAY_SIZE(sizes); type++)
		KUNIT_EXPECT_EQ(test, ibcm_private_data_size(type), sizes[type]);
}

static void malformed_messages_do_not_parse(struct kunit *test)
{
	static const struct {
		enum ibcm_type type;
		unsigned int at;
		u8 value;
	} faults[] = {
		{ IBCM_RTU, offsetof(struct ib_mad_hdr, base_version), 2 },
		{ IBCM_RTU, offsetof(struct ib_mad_hdr, mgmt_class), IB_MGMT_CLASS_BM },
		{ IBCM_RTU, offsetof(struct ib_mad_hdr, class_version), 1 },
		{ IBCM_RTU, offsetof(struct ib_mad_hdr, method), IB_MGMT_METHOD_GET },
		{ IBCM_RTU, offsetof(struct ib_mad_hdr, attr_id) + 1, 0x0f },
		{ IBCM_RTU, offsetof(struct ib_mad_hdr, attr_id) + 1, 0x1b },
		{ IBCM_MRA, IB_MGMT_MAD_HDR + 8, 3 << 6 },
		{ IBCM_REJ, IB_MGMT_MAD_HDR + 9, 73 << 1 },
		{ IBCM_SIDR_REP, IB_MGMT_MAD_HDR + 5, 73 },
	};

	for (int i = 0; i < ARRAY_SIZE(faults); i++) {
		struct ibcm_msg msg = { .type = faults[i].type };
		struct ib_mad mad;

		ibcm_build(&mad, &msg);
		((u8 *)&mad)[faults[i].at] = faults[i].value;
		KUNIT_EXPECT_EQ_MSG(test, ibcm_parse(&msg, &mad), -EBADMSG, "fault %d", i);
	}
}

/* Whatever parses survives being built and parsed again. */
static void random_messages_round_trip(struct kunit *test)
{
	struct ib_mad *mads = kunit_kcalloc(test, 3, sizeof(*mads), GFP_KERNEL);
	struct rnd_state random;
	int parsed = 0;

	KUNIT_ASSERT_NOT_NULL(test, mads);
	prandom_seed_state(&random, 12);
	for (int i = 0; i < 100 * IBCM_NO_TYPE; i++) {
		struct ibcm_msg msg = { .type = i % IBCM_NO_TYPE };

		ibcm_build(&mads[0], &msg);
		prandom_bytes_state(&random, mads[0].data, sizeof(mads[0].data));
		if (ibcm_parse(&msg, &mads[0]))
			continue;
		parsed++;
		ibcm_build(&mads[1], &msg);
		KUNIT_ASSERT_EQ(test, ibcm_parse(&msg, &mads[1]), 0);
		ibcm_build(&mads[2], &msg);
		KUNIT_ASSERT_MEMEQ(test, &mads[1], &mads[2], sizeof(*mads));
	}
	KUNIT_EXPECT_GT(test, parsed, 50 * IBCM_NO_TYPE);
}

static void reasons_have_words(struct kunit *test)
{
	KUNIT_EXPECT_STREQ(test, ibcm_reject_msg(8), "invalid service ID");
	KUNIT_EXPECT_STREQ(test, ibcm_reject_msg(28), "consumer defined");
	KUNIT_EXPECT_STREQ(test, ibcm_reject_msg(34), "unknown reason");
	KUNIT_EXPECT_STREQ(test, ibcm_reject_msg(36), "unknown reason");
	KUNIT_EXPECT_STREQ(test, ibcm_reject_msg(-1), "unknown reason");
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(builds_and_parses_what_stock_sends, sample_gen_params),
	KUNIT_CASE(each_field_has_its_place),
	KUNIT_CASE(a_wide_number_spares_its_neighbours),
	KUNIT_CASE(private_data_has_the_published_sizes),
	KUNIT_CASE(malformed_messages_do_not_parse),
	KUNIT_CASE(random_messages_round_trip),
	KUNIT_CASE(reasons_have_words),
	{}
};

static struct kunit_suite suite = { .name = "ib_cm_wire", .test_cases = cases };
kunit_test_suite(suite);
