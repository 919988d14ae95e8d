// SPDX-License-Identifier: GPL-2.0
/* MPA frames against the bytes of RFC 5044 and RFC 6581, and what two sides make of them. */
#include <kunit/test.h>

#include "hw/cxgb4/mpa.h"
#include "tests/kunit/mock/mutation.h"

struct bytes {
	const char *start;
	size_t len;
};

#define BYTES(text)	((struct bytes) { text, sizeof(text) - 1 })

static const struct mpa_policy usual = {
	.revision = 2, .crc = true, .rtr = MPA_RTR_READ, .max_depth = 32,
};

static void expect_bytes(struct kunit *test, struct mpa_frame frame, struct bytes expected)
{
	u8 built[MPA_MAX_FRAME];

	frame.data = "hi";
	frame.data_len = 2;
	KUNIT_ASSERT_EQ(test, mpa_build(built, &frame), expected.len);
	KUNIT_EXPECT_MEMEQ(test, built, expected.start, expected.len);
}

static void frames_are_the_rfcs(struct kunit *test)
{
	struct mpa_frame request = mpa_request(&usual, 3, 0);

	expect_bytes(test, request, BYTES("MPA ID Req Frame\x50\x02\x00\x06\x80\x03\x40\x01hi"));
	expect_bytes(test, mpa_rejection(&usual, &request),
		     BYTES("MPA ID Rep Frame\x30\x02\x00\x06\x80\x03\x40\x01hi"));
	expect_bytes(test, mpa_request(&(struct mpa_policy) { .revision = 1, .markers = 1 }, 3, 4),
		     BYTES("MPA ID Req Frame\x80\x01\x00\x02hi"));
}

static void a_frame_may_come_in_pieces(struct kunit *test)
{
	static const char bytes[] = "MPA ID Rep Frame\x50\x02\x00\x06\x80\x07\x80\x09hi";
	struct mpa_frame frame;
	const char *fault;

	for (size_t len = 0; len < sizeof(bytes) - 1; len++)
		KUNIT_EXPECT_EQ(test, mpa_parse(bytes, len, true, 2, &frame, &fault), -EAGAIN);
	KUNIT_ASSERT_EQ(test, mpa_parse(bytes, sizeof(bytes) - 1, true, 2, &frame, &fault), 0);
	KUNIT_EXPECT_EQ(test, frame.ird, 7);
	KUNIT_EXPECT_EQ(test, frame.ord, 9);
	KUNIT_EXPECT_EQ(test, frame.rtr, MPA_RTR_WRITE);
	KUNIT_ASSERT_EQ(test, frame.data_len, 2);
	KUNIT_EXPECT_MEMEQ(test, frame.data, "hi", 2);
}

static const struct bad_frame {
	const char *words;
	struct bytes bytes;
} bad_frames[] = {
	{ "a wrong MPA key", BYTES("GET") },
	{ "a wrong MPA key", BYTES("MPA ID Rep Frame\x40\x01\x00\x00") },
	{ "an MPA revision", BYTES("MPA ID Req Frame\x40\x00\x00\x00") },
	{ "an MPA revision", BYTES("MPA ID Req Frame\x40\x03\x00\x00") },
	{ "without IRD and ORD", BYTES("MPA ID Req Frame\x50\x02\x00\x03") },
	{ "more than 255 bytes", BYTES("MPA ID Req Frame\x40\x01\x01\x00") },
	{ "data behind", BYTES("MPA ID Req Frame\x40\x01\x00\x01hi") },
};

KUNIT_ARRAY_PARAM_DESC(bad_frames, bad_frames, words);

static void a_bad_frame_has_its_fault_named(struct kunit *test)
{
	const struct bad_frame *bad = test->param_value;
	struct mpa_frame frame;
	const char *fault;

	KUNIT_ASSERT_EQ(test, mpa_parse(bad->bytes.start, bad->bytes.len, false, 2, &frame, &fault),
			-EPROTO);
	KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(fault, bad->words), "%s", fault);
}

/* Neither may have more READs outstanding than the other takes. */
static void depths_agree(struct kunit *test)
{
	static const u16 depths[] = { 0, 1, 5, 32 };

	for (int i = 0; i < 256; i++) {
		struct mpa_frame request = mpa_request(&usual, depths[i & 3], depths[i >> 2 & 3]);
		struct mpa_agreement responder = mpa_accept(&usual, &request, depths[i >> 4 & 3],
							    depths[i >> 6]);
		struct mpa_frame reply = mpa_acceptance(&request, &responder);
		struct mpa_agreement initiator = mpa_conclude(&usual, &request, &reply);

		KUNIT_EXPECT_EQ(test, initiator.objection, 0);
		KUNIT_EXPECT_LE(test, initiator.ord, responder.ird);
		KUNIT_EXPECT_LE(test, responder.ord, initiator.ird);
		KUNIT_EXPECT_GE_MSG(test, initiator.ord, 1, "the READ that says \"ready\"");
	}
}

static void the_responder_takes_the_offered_ready(struct kunit *test)
{
	struct mpa_frame request = { .revision = 2, .enhanced = true, .rtr = MPA_RTR_WRITE };

	KUNIT_EXPECT_EQ(test, mpa_accept(&usual, &request, 1, 1).rtr, MPA_RTR_WRITE);
	request.rtr = MPA_RTR_WRITE | MPA_RTR_READ;
	KUNIT_EXPECT_EQ(test, mpa_accept(&usual, &request, 1, 1).rtr, MPA_RTR_READ);
	request.rtr = MPA_RTR_NONE;
	KUNIT_EXPECT_EQ(test, mpa_accept(&usual, &request, 1, 1).rtr, MPA_RTR_NONE);
}

static void the_initiator_objects_to_what_it_cannot_do(struct kunit *test)
{
	struct mpa_frame request = mpa_request(&usual, 1, 1), reply = request;

	reply.reply = true;
	reply.ord = usual.max_depth + 1;
	KUNIT_EXPECT_EQ(test, mpa_conclude(&usual, &request, &reply).objection, 0x06);
	reply.ord = 1;
	reply.rtr = MPA_RTR_WRITE;
	KUNIT_EXPECT_EQ(test, mpa_conclude(&usual, &request, &reply).objection, 0x07);
}

/* Each ends where its allocation does, so that KASAN sees a read beyond it. */
static void mutants_are_refused_or_kept_within_limits(struct kunit *test)
{
	struct mpa_frame request = mpa_request(&usual, 3, 4), frame;
	int outcomes[3] = {};
	struct rnd_state random;
	u8 valid[MPA_MAX_FRAME];
	size_t whole;
	u8 *room;

	request.data = "private";
	request.data_len = 7;
	whole = mpa_build(valid, &request);
	room = kunit_kmalloc(test, whole, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, room);
	prandom_seed_state(&random, 5044);
	for (int i = 0; i < 5000; i++) {
		size_t len = random_below(&random, 4) ? whole : 1 + random_below(&random, whole);
		u8 *mutant = room + whole - len;
		const char *fault = NULL;
		int err;

		memcpy(mutant, valid, len);
		mutate(&random, mutant, len);
		err = mpa_parse(mutant, len, false, 2, &frame, &fault);
		outcomes[!err ? 0 : err == -EAGAIN ? 1 : 2]++;
		KUNIT_ASSERT_EQ(test, err == -EPROTO, !!fault);
		if (err)
			continue;
		KUNIT_ASSERT_PTR_EQ(test, frame.data + frame.data_len, mutant + len);
		KUNIT_ASSERT_LE(test, mpa_accept(&usual, &frame, 1, 1).ird, usual.max_depth);
		KUNIT_ASSERT_LE(test, mpa_accept(&usual, &frame, 1, 1).ord, 1);
	}
	KUNIT_EXPECT_TRUE(test, outcomes[0] && outcomes[1] && outcomes[2]);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(frames_are_the_rfcs),
	KUNIT_CASE(a_frame_may_come_in_pieces),
	KUNIT_CASE_PARAM(a_bad_frame_has_its_fault_named, bad_frames_gen_params),
	KUNIT_CASE(depths_agree),
	KUNIT_CASE(the_responder_takes_the_offered_ready),
	KUNIT_CASE(the_initiator_objects_to_what_it_cannot_do),
	KUNIT_CASE(mutants_are_refused_or_kept_within_limits),
	{}
};

static struct kunit_suite suite = { .name = "cxgb4_mpa", .test_cases = cases };

kunit_test_suite(suite);
