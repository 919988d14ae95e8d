// SPDX-License-Identifier: GPL-2.0
/* Who may have which port. */
#include "core/cm/rdma/portspace.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/reasons.h"
#include "tests/kunit/rdmacm/consumer.h"

#define PORT	4711

enum { REUSE = BIT(0), AFONLY = BIT(1), UDP = BIT(2) };

struct claim {
	struct net *net;
	struct rcm_binding binding;
};

static void release(void *data)
{
	struct claim *claim = data;

	rcm_binding_release(claim->net, &claim->binding);
}

static struct claim *prepare(struct kunit *test, const char *address, u16 port, int flags)
{
	struct claim *claim = kunit_kzalloc(test, sizeof(*claim), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, claim);
	claim->net = test->priv;
	claim->binding = (struct rcm_binding) {
		.local = rcm_endpoint_of(test_sockaddr(test, address, port)),
		.space = flags & UDP ? RDMA_PS_UDP : RDMA_PS_TCP,
		.reuse = flags & REUSE,
		.afonly = flags & AFONLY,
	};
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release, claim), 0);
	return claim;
}

static int take(struct claim *claim)
{
	return rcm_binding_claim(claim->net, &claim->binding);
}

static const struct pair {
	const char *name;
	const char *first;
	int first_flags;
	const char *second;
	int second_flags;
	int err;
} pairs[] = {
	{ "same address", "192.0.2.1", AFONLY, "192.0.2.1", AFONLY, -EADDRINUSE },
	{ "mapped address", "192.0.2.1", AFONLY, "::ffff:192.0.2.1", 0, -EADDRINUSE },
	{ "other address", "192.0.2.1", AFONLY, "192.0.2.2", AFONLY, 0 },
	{ "other space", "192.0.2.1", AFONLY, "192.0.2.1", AFONLY | UDP, 0 },
	{ "wildcard first", "0.0.0.0", AFONLY, "192.0.2.1", AFONLY, -EADDRNOTAVAIL },
	{ "wildcard second", "2001:db8::1", 0, "::", 0, -EADDRNOTAVAIL },
	{ "dual stack", "::", 0, "0.0.0.0", AFONLY, -EADDRNOTAVAIL },
	{ "IPv6 only", "::", AFONLY, "0.0.0.0", AFONLY, 0 },
	{ "both reuse", "0.0.0.0", REUSE, "192.0.2.1", REUSE, 0 },
	{ "one reuses", "192.0.2.1", 0, "192.0.2.1", REUSE, -EADDRINUSE },
};

KUNIT_ARRAY_PARAM_DESC(pair, pairs, name);

static void second_claim(struct kunit *test)
{
	const struct pair *pair = test->param_value;
	struct claim *first = prepare(test, pair->first, PORT, pair->first_flags);
	struct claim *second = prepare(test, pair->second, PORT, pair->second_flags);

	KUNIT_ASSERT_EQ(test, take(first), 0);
	if (pair->err) {
		EXPECT_REFUSED(test, take(second), pair->err, ":4711");
		release(first);
	}
	KUNIT_EXPECT_EQ(test, take(second), 0);
}

static void links_and_namespaces_are_apart(struct kunit *test)
{
	struct net *other = test_net_namespace(test);
	struct claim *claims[4];

	for (int i = 0; i < ARRAY_SIZE(claims); i++) {
		claims[i] = prepare(test, "fe80::1", PORT, 0);
		claims[i]->binding.local.scope = 1;
	}
	claims[1]->binding.local.scope = 2;
	claims[2]->net = other;
	for (int i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, take(claims[i]), 0);
	EXPECT_REFUSED(test, take(claims[3]), -EADDRINUSE, "[fe80::1]");
}

static void a_listener_shares_with_nobody(struct kunit *test)
{
	struct claim *listener = prepare(test, "192.0.2.1", PORT, REUSE);
	struct claim *other = prepare(test, "192.0.2.1", PORT, REUSE);

	KUNIT_ASSERT_EQ(test, take(listener) ?: take(other), 0);
	EXPECT_REFUSED(test, rcm_binding_make_exclusive(test->priv, &listener->binding),
		       -EADDRINUSE, "too");
	release(other);
	KUNIT_EXPECT_EQ(test, rcm_binding_make_exclusive(test->priv, &listener->binding), 0);
	EXPECT_REFUSED(test, take(other), -EADDRINUSE, "another id");
}

static struct claim *towards(struct kunit *test, const char *peer)
{
	struct claim *claim = prepare(test, "0.0.0.0", 0, AFONLY);

	claim->binding.peer = rcm_endpoint_of(test_sockaddr(test, peer, PORT));
	return claim;
}

static void free_ports_run_out_by_peer(struct kunit *test)
{
	struct net *net = test->priv;
	unsigned long seen = 0;

	net->ipv4.ip_local_ports.range = 5003 << 16 | 5000;
	for (int i = 0; i < 4; i++) {
		struct claim *claim = towards(test, "192.0.2.9");

		KUNIT_ASSERT_EQ(test, take(claim), 0);
		KUNIT_ASSERT_LT(test, claim->binding.local.port - 5000U, 4);
		seen |= BIT(claim->binding.local.port - 5000);
	}
	KUNIT_EXPECT_EQ(test, seen, 0xf);
	EXPECT_REFUSED(test, take(towards(test, "192.0.2.9")), -EADDRNOTAVAIL, "5000 to 5003");
	EXPECT_REFUSED(test, take(prepare(test, "0.0.0.0", 0, AFONLY)), -EADDRNOTAVAIL, "no port");
	KUNIT_EXPECT_EQ(test, take(towards(test, "192.0.2.10")), 0);
}

static bool covers(struct kunit *test, const char *bound, int flags, const char *asked)
{
	struct rcm_endpoint end = rcm_endpoint_of(test_sockaddr(test, asked, PORT));

	return rcm_binding_covers(&prepare(test, bound, PORT, flags)->binding, &end);
}

static void what_a_binding_covers(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, covers(test, "0.0.0.0", AFONLY, "192.0.2.1"));
	KUNIT_EXPECT_TRUE(test, covers(test, "::", 0, "192.0.2.1"));
	KUNIT_EXPECT_FALSE(test, covers(test, "::", AFONLY, "192.0.2.1"));
	KUNIT_EXPECT_FALSE(test, covers(test, "0.0.0.0", AFONLY, "2001:db8::1"));
	KUNIT_EXPECT_FALSE(test, covers(test, "192.0.2.2", AFONLY, "192.0.2.1"));
	KUNIT_EXPECT_FALSE(test, covers(test, "127.0.0.1", AFONLY, "192.0.2.1"));
}

static int init(struct kunit *test)
{
	test->priv = test_net_namespace(test);
	return reasons_capture(test);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(second_claim, pair_gen_params),
	KUNIT_CASE(links_and_namespaces_are_apart),
	KUNIT_CASE(a_listener_shares_with_nobody),
	KUNIT_CASE(free_ports_run_out_by_peer),
	KUNIT_CASE(what_a_binding_covers),
	{}
};

static struct kunit_suite suite = { .name = "rdmacm_portspace", .init = init, .test_cases = cases };
kunit_test_suite(suite);
