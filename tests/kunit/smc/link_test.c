// SPDX-License-Identifier: GPL-2.0
/* A group with one link, its buffers, and a peer that lies. */

#include "lab.h"

/* Once the offer of a second link has been rejected. */
static struct pair connect_settled(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_adding *adding = &group_of(pair.server)->adding;

	EXPECT_SOON(test, READ_ONCE(adding->last_id) && !READ_ONCE(adding->step));
	return pair;
}

static void forge_llc(struct socket *sock, struct smc_llc llc)
{
	smc_flows_send(group_of(sock)->primary, &llc);
}

/* The peer has seen to all that was sent before. */
static void ping(struct kunit *test, struct socket *sock)
{
	struct smc_link *link = group_of(sock)->primary;

	smc_flows_test_link(link);
	EXPECT_SOON(test, !READ_ONCE(link->testing));
}

static void reused_buffer_is_blank(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_group *group = group_of(pair.server);
	struct smc_buf *rmb = conn_of(pair.server)->rmb;
	struct lab *lab = test->priv;

	expect_carries(test, pair.client, pair.server, 1);
	close_socket(test, pair.client);
	close_socket(test, pair.server);
	EXPECT_SOON(test, !READ_ONCE(group->members));

	pair = connect_pair(test, SMC_PHASE_RDMA);
	KUNIT_ASSERT_PTR_EQ(test, conn_of(pair.server)->rmb, rmb);
	KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_RX_BUF_REUSED), 1);
	/* The client claims to have written what it has not. */
	forge_cdc(test, pair.client, NULL, (struct smc_cdc) { .produced.offset = CHUNK });
	KUNIT_ASSERT_EQ(test, receive_bytes(test, pair.server, CHUNK), CHUNK);
	KUNIT_EXPECT_NULL(test, memchr_inv(lab->in, 0, CHUNK));
}

static void first_connections_get_more_room(struct kunit *test)
{
	struct lab *lab = test->priv;

	smc_sk(lab->listener->sk)->tcp->sk->sk_userlocks &= ~SOCK_BUF_LOCK_MASK;
	for (int i = 0; i < 5; i++) {
		struct smc_conn *conn = conn_of(connect_pair(test, SMC_PHASE_RDMA).server);

		KUNIT_EXPECT_EQ(test, conn->rmb->size, i < 4 ? SZ_256K : SZ_64K);
		KUNIT_EXPECT_EQ(test, conn->sndbuf->size, i < 4 ? SZ_128K : SZ_64K);
	}
}

static void idle_buffer_is_deleted_at_the_peer(struct kunit *test)
{
	struct pair kept = connect_pair(test, SMC_PHASE_RDMA);
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_group *server = group_of(kept.server), *client = group_of(kept.client);
	struct smc_buf *rmb = conn_of(pair.server)->rmb;

	KUNIT_EXPECT_EQ(test, client->rkeys.nr_peers, 2);
	close_socket(test, pair.client);
	close_socket(test, pair.server);
	EXPECT_SOON(test, READ_ONCE(server->members) == 1);
	scoped_guard(mutex, &server->mutex)
		rmb->idle_since -= PATIENCE;
	smc_group_tend(server);

	EXPECT_SOON(test, READ_ONCE(server->pool.bytes[SMC_BUF_RECV]) ==
			  conn_of(kept.server)->rmb->size);
	KUNIT_EXPECT_EQ(test, client->rkeys.nr_peers, 1);
	expect_carries(test, kept.client, kept.server, 1);
}

static void largest_buffer_is_made_of_single_pages(struct kunit *test)
{
	struct lab *lab = test->priv;
	struct smc_buf *rmb;
	struct pair pair;

	sock_set_rcvbuf(lab->listener->sk, SZ_1M);
	pair = connect_pair(test, SMC_PHASE_RDMA);
	rmb = conn_of(pair.server)->rmb;
	KUNIT_ASSERT_EQ(test, rmb->size, SZ_1M);
	for (int i = 0; i < SZ_1M / PAGE_SIZE; i++)
		KUNIT_ASSERT_FALSE(test, PageCompound(rmb->pages[i]));
	expect_carries(test, pair.client, pair.server, SZ_1M / CHUNK + 2);
}

static void return_pages(void *count)
{
	atomic_long_sub((long)count, &smc_buf_pages);
}

static void buffers_shrink_as_memory_runs_low(struct kunit *test)
{
	long taken = totalram_pages() / 8;
	struct pair pair;

	atomic_long_add(taken, &smc_buf_pages);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, return_pages, (void *)taken), 0);
	pair = connect_pair(test, SMC_PHASE_RDMA);
	KUNIT_EXPECT_EQ(test, conn_of(pair.server)->rmb->size, SZ_16K);
	KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_RX_BUF_SHRUNK), 1);
}

static void lying_cdc_ends_its_connection_alone(struct kunit *test)
{
	static const struct smc_cdc lies[] = {
		{ .produced.offset = SZ_1M },
		{ .produced = { .wrap = 1, .offset = 1 } },
		{ .produced = { .wrap = 0xffff, .offset = SZ_16K - 1 } },
		{ .consumed.offset = 1 },
		/* It validates a message that it never sent; it skips one, and claims data. */
		{ .flags = SMC_CDC_FAILOVER },
		{ .seq = 1, .produced.offset = 1 },
	};
	struct pair bystander = connect_pair(test, SMC_PHASE_RDMA);

	for (int i = 0; i < ARRAY_SIZE(lies); i++) {
		struct pair pair = connect_pair(test, SMC_PHASE_RDMA);

		forge_cdc(test, pair.client, NULL, lies[i]);
		KUNIT_EXPECT_EQ_MSG(test, receive_bytes(test, pair.server, 1), -ECONNABORTED,
				    "lie %d", i);
		KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNRESET);
		KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_BAD_CDC), i + 1);
		close_socket(test, pair.client);
		close_socket(test, pair.server);
	}
	expect_carries(test, bystander.client, bystander.server, 1);
}

static void late_cdc_finds_no_connection(struct kunit *test)
{
	struct pair kept = connect_pair(test, SMC_PHASE_RDMA);
	struct pair gone = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_cdc late = {
		.token = conn_of(gone.server)->token ^ conn_of(kept.server)->token,
		.end_flags = SMC_CDC_ABORTED,
	};
	struct pair heir;

	close_socket(test, gone.client);
	close_socket(test, gone.server);
	EXPECT_SOON(test, READ_ONCE(group_of(kept.server)->members) == 1);
	heir = connect_pair(test, SMC_PHASE_RDMA);
	forge_cdc(test, kept.client, NULL, late);
	expect_carries(test, heir.client, heir.server, 1);
	expect_carries(test, kept.client, kept.server, 1);
	KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_BAD_CDC), 0);
}

static void expect_group_ends(struct kunit *test, struct pair pair, enum smc_fault servers_fault)
{
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), -ECONNABORTED);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNABORTED);
	KUNIT_EXPECT_EQ(test, atomic_read(&group_of(pair.server)->fault), servers_fault);
}

static void bad_cdc_ends_the_only_link(struct kunit *test)
{
	static const struct {
		u8 len;
		u8 stated_len;
		u32 token;
	} bad[] = {
		{ SMC_MSG_LEN - 1, SMC_MSG_LEN, 1 },
		{ SMC_MSG_LEN, 0xff, 1 },
		/* No connection has ever had it. */
		{ SMC_MSG_LEN, SMC_MSG_LEN, 2 },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		struct pair pair = connect_settled(test);
		u8 wire[SMC_MSG_LEN];

		smc_cdc_build(&(struct smc_cdc) { .seq = 1, .token = bad[i].token }, wire);
		wire[1] = bad[i].stated_len;
		smc_link_send_llc(group_of(pair.client)->primary, wire, bad[i].len);
		expect_group_ends(test, pair, SMC_FAULT_VIOLATION);
		KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_BAD_CDC), i + 1);
	}
}

/* The client's view of the server's buffer is false: by its index, its address or its key. */
static void write_outside_a_buffer_ends_the_link(struct kunit *test)
{
	for (int i = 0; i < 3; i++) {
		struct pair pair = connect_settled(test);
		struct smc_conn *conn = conn_of(pair.client);

		scoped_guard(spinlock_bh, &conn->lock) {
			conn->peer.index += i == 0;
			conn->chan.remote.addr -= i == 1;
			if (i == 2)
				conn->chan.remote.rkey = conn_of(pair.server)->sndbuf->maps[0].rkey;
		}
		KUNIT_ASSERT_EQ(test, send_bytes(test, pair.client, 100), 100);
		expect_group_ends(test, pair, SMC_FAULT_TRANSPORT);
		KUNIT_EXPECT_EQ(test, count_of(test, SMC_CLIENT, SMC_STAT_LINK_LOST), i + 1);
		KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_LINK_LOST), i + 1);
	}
}

static void nothing_is_read_after_the_end(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);

	KUNIT_ASSERT_EQ(test, kernel_sock_shutdown(pair.client, SHUT_WR), 0);
	KUNIT_ASSERT_EQ(test, receive_bytes(test, pair.server, 1), 0);
	forge_cdc(test, pair.client, NULL, (struct smc_cdc) { .produced.offset = 1 });
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNRESET);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), -ECONNABORTED);
}

static void bad_llc_ends_the_only_link(struct kunit *test)
{
	static const struct smc_llc bad[] = {
		{ .type = 0xf },
		{ .type = SMC_LLC_CONFIRM_LINK },
		{ .type = SMC_LLC_CONFIRM_LINK, .flags = SMC_LLC_REPLY, .link_id = 1 },
		{ .type = SMC_LLC_CONFIRM_RKEY, .flags = SMC_LLC_REPLY, .count = 1 },
	};

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		struct pair pair = connect_settled(test);

		forge_llc(pair.client, bad[i]);
		expect_group_ends(test, pair, SMC_FAULT_VIOLATION);
		KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_BAD_LLC), i + 1);
	}
}

static void stray_llc_does_no_harm(struct kunit *test)
{
	static const struct smc_llc_rkey unknown = { cpu_to_be32(0xdead) };
	static const struct smc_llc to_client[] = {
		{ .type = SMC_LLC_DELETE_LINK, .link_id = 9 },
		{ .type = SMC_LLC_DELETE_LINK, .flags = SMC_LLC_REPLY, .link_id = 1 },
		{ .type = SMC_LLC_REQUEST_LINK, .flags = SMC_LLC_REPLY },
	}, to_server[] = {
		{ .type = SMC_LLC_DELETE_LINK, .link_id = 9 },
		{ .type = SMC_LLC_ADD_LINK, .flags = SMC_LLC_REPLY | SMC_LLC_ADD_REJECTED },
		{ .type = SMC_LLC_REQUEST_LINK },
	};
	struct smc_llc deletion = { .type = SMC_LLC_DELETE_RKEY, .count = 1, .rkeys = &unknown };
	struct pair pair = connect_settled(test);
	struct smc_group *client = group_of(pair.client);

	for (int i = 0; i < ARRAY_SIZE(to_client); i++) {
		forge_llc(pair.server, to_client[i]);
		forge_llc(pair.client, to_server[i]);
	}
	expect_carries(test, pair.client, pair.server, 1);
	ping(test, pair.client);
	KUNIT_EXPECT_EQ(test, count_of(test, SMC_CLIENT, SMC_STAT_BAD_LLC), 0);

	/* The forger does not expect the reply. */
	forge_llc(pair.server, deletion);
	EXPECT_SOON(test, count_of(test, SMC_SERVER, SMC_STAT_BAD_LLC) == 1);
	KUNIT_EXPECT_EQ(test, count_of(test, SMC_CLIENT, SMC_STAT_BAD_LLC), 0);
	EXPECT_SOON(test, smc_group_has_failed(client));
}

/* As if the server had sent it. Its reply goes nowhere, since the server would take it amiss. */
static void feed_client(struct smc_group *client, const struct smc_llc *llc)
{
	struct smc_link *link = client->primary;
	u8 wire[SMC_MSG_LEN];

	scoped_guard(spinlock_bh, &link->lock)
		link->running = false;
	smc_flows_receive(link, wire, smc_llc_build(llc, SMC_V2, wire));
	scoped_guard(spinlock_bh, &link->lock)
		link->running = true;
}

static void impossible_offer_is_counted(struct kunit *test)
{
	static const struct smc_llc offers[] = {
		{ .type = SMC_LLC_ADD_LINK, .link_id = 0, .end = { .qpn = 9, .mtu = IB_MTU_1024 } },
		{ .type = SMC_LLC_ADD_LINK, .link_id = 9, .end = { .qpn = 0, .mtu = IB_MTU_1024 } },
		{ .type = SMC_LLC_ADD_LINK, .link_id = 9, .end = { .qpn = 9, .mtu = 15 } },
	};
	struct pair pair = connect_settled(test);
	struct smc_link *link = group_of(pair.server)->primary;
	u8 wire[SMC_LLC_ADD_LEN(0)];

	for (int i = 0; i < ARRAY_SIZE(offers); i++) {
		EXPECT_SOON(test, smc_link_is_idle(link));
		smc_link_send_llc(link, wire, smc_llc_build(&offers[i], SMC_V2, wire));
		EXPECT_SOON(test, count_of(test, SMC_CLIENT, SMC_STAT_BAD_LLC) == i + 1);
	}
	expect_carries(test, pair.client, pair.server, 1);
}

static void peers_keys_are_limited(struct kunit *test)
{
	struct smc_llc llc = { .type = SMC_LLC_CONFIRM_RKEY, .count = 1 };
	struct pair pair = connect_settled(test);
	struct smc_group *client = group_of(pair.client);

	for (llc.keys[0].rkey = 0; llc.keys[0].rkey < SMC_PEER_RMBS_MAX + 9; llc.keys[0].rkey++)
		feed_client(client, &llc);
	KUNIT_EXPECT_EQ(test, client->rkeys.nr_peers, SMC_PEER_RMBS_MAX);
	KUNIT_EXPECT_EQ(test, smc_sk(connect_pair(test, SMC_PHASE_TCP).server->sk)->why.reason,
			SMC_REASON_REGISTER);
	expect_carries(test, pair.client, pair.server, 1);
}

static void deleted_key_is_not_written_to(struct kunit *test)
{
	struct pair pair = connect_settled(test);
	struct smc_llc_rkey key = { cpu_to_be32(conn_of(pair.client)->chan.remote.rkey) };
	struct smc_llc llc = { .type = SMC_LLC_DELETE_RKEY, .count = 1, .rkeys = &key };

	feed_client(group_of(pair.client), &llc);
	KUNIT_EXPECT_EQ(test, send_bytes(test, pair.client, 100), 100);
	smc_group_tend(group_of(pair.client));
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNABORTED);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), -ECONNRESET);
	KUNIT_EXPECT_EQ(test, count_of(test, SMC_CLIENT, SMC_STAT_BAD_LLC), 1);
}

static void accept_with_an_unconfirmed_key_is_declined(struct kunit *test)
{
	struct pair kept = connect_settled(test), pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_llc_rkey key = { cpu_to_be32(conn_of(pair.client)->chan.remote.rkey) };
	struct smc_llc llc = { .type = SMC_LLC_DELETE_RKEY, .count = 1, .rkeys = &key };

	close_socket(test, pair.client);
	close_socket(test, pair.server);
	EXPECT_SOON(test, READ_ONCE(group_of(kept.server)->members) == 1);
	/* The server reuses that buffer, which the client now knows nothing of. */
	feed_client(group_of(kept.client), &llc);
	KUNIT_EXPECT_EQ(test, smc_sk(connect_pair(test, SMC_PHASE_TCP).client->sk)->why.reason,
			SMC_REASON_PEER_BUFFER);
	KUNIT_EXPECT_EQ(test, count_of(test, SMC_CLIENT, SMC_STAT_BAD_CLC), 1);
	expect_carries(test, kept.client, kept.server, 1);
}

static void flood_of_letters_ends_the_link(struct kunit *test)
{
	struct smc_llc llc = { .type = SMC_LLC_DELETE_LINK, .link_id = 9 };
	struct pair pair = connect_settled(test);
	struct smc_group *client = group_of(pair.client);

	scoped_guard(mutex, &client->mutex) {
		for (int i = 0; i < 2 * SMC_INBOX_MAX; i++)
			feed_client(client, &llc);
		KUNIT_EXPECT_EQ(test, client->inbox.count, SMC_INBOX_MAX);
	}
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNABORTED);
}

static void peer_that_posts_no_receives_is_given_up(struct kunit *test)
{
	struct pair pair = connect_settled(test);
	struct smc_link *link = group_of(pair.client)->primary;

	scoped_guard(spinlock_bh, &group_of(pair.server)->primary->lock)
		group_of(pair.server)->primary->running = false;
	for (int i = 0; i <= SMC_LINK_RECV_SLOTS; i++) {
		EXPECT_SOON(test, smc_link_is_idle(link));
		KUNIT_ASSERT_EQ(test, send_bytes(test, pair.client, 1), 1);
	}
	KUNIT_EXPECT_FALSE(test, smc_link_is_stuck(link, PATIENCE));

	scoped_guard(spinlock_bh, &link->lock)
		link->progress_at -= PATIENCE;
	smc_group_tend(link->group);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNABORTED);
	KUNIT_EXPECT_EQ(test, atomic_read(&link->group->fault), SMC_FAULT_SILENCE);
}

static void idle_link_is_tested(struct kunit *test)
{
	struct pair pair = connect_settled(test);
	struct smc_link *link = group_of(pair.server)->primary;
	struct smc_link *peer = group_of(pair.client)->primary;
	unsigned long long_ago = jiffies - PATIENCE;

	WRITE_ONCE(link->heard_at, long_ago);
	smc_group_tend(link->group);
	EXPECT_SOON(test, READ_ONCE(link->heard_at) != long_ago && !READ_ONCE(link->testing));

	/* Its device still acknowledges the next test, but it sends no reply. */
	scoped_guard(spinlock_bh, &peer->lock)
		peer->running = false;
	WRITE_ONCE(link->heard_at, long_ago);
	smc_group_tend(link->group);
	EXPECT_SOON(test, READ_ONCE(link->testing));
	scoped_guard(spinlock_bh, &link->group->lock)
		link->test_sent_at = long_ago;
	smc_group_tend(link->group);
	expect_group_ends(test, pair, SMC_FAULT_SILENCE);
}

static void full_group_is_followed_by_another(struct kunit *test)
{
	struct smc_group *first = group_of(connect_pair(test, SMC_PHASE_RDMA).server);
	struct pair pair;

	first->terms.max_conns = 2;
	KUNIT_EXPECT_PTR_EQ(test, group_of(connect_pair(test, SMC_PHASE_RDMA).server), first);
	pair = connect_pair(test, SMC_PHASE_RDMA);
	KUNIT_EXPECT_PTR_NE(test, group_of(pair.server), first);
	expect_carries(test, pair.client, pair.server, 1);
}

static void groups_are_limited(struct kunit *test)
{
	struct pair pair = connect_settled(test);
	struct smc_group *first = group_of(pair.server);
	struct smc_group_request request = {
		.net = first->net,
		.role = SMC_SERVER,
		.key = first->key,
		.terms = first->terms,
		.may_create = true,
	};
	struct smc_group *group;
	struct smc_path path;
	int count = 0;
	bool created;

	request.path = &path;
	do {
		smc_path_copy(&path, &first->primary->path);
		group = smc_group_join(&request, &created);
		smc_path_put(&path);
		if (!IS_ERR(group))
			smc_group_leave(group);
	} while (++count <= SMC_GROUPS_PER_CLIENT && !IS_ERR(group));
	KUNIT_EXPECT_EQ(test, PTR_ERR(group), -EDQUOT);
	KUNIT_EXPECT_EQ(test, count, SMC_GROUPS_PER_CLIENT);
	KUNIT_EXPECT_PTR_EQ(test, group_of(connect_pair(test, SMC_PHASE_RDMA).server), first);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(reused_buffer_is_blank),
	KUNIT_CASE_SLOW(first_connections_get_more_room),
	KUNIT_CASE_SLOW(idle_buffer_is_deleted_at_the_peer),
	KUNIT_CASE_SLOW(largest_buffer_is_made_of_single_pages),
	KUNIT_CASE_SLOW(buffers_shrink_as_memory_runs_low),
	KUNIT_CASE_SLOW(lying_cdc_ends_its_connection_alone),
	KUNIT_CASE_SLOW(late_cdc_finds_no_connection),
	KUNIT_CASE_SLOW(bad_cdc_ends_the_only_link),
	KUNIT_CASE_SLOW(write_outside_a_buffer_ends_the_link),
	KUNIT_CASE_SLOW(nothing_is_read_after_the_end),
	KUNIT_CASE_SLOW(bad_llc_ends_the_only_link),
	KUNIT_CASE_SLOW(stray_llc_does_no_harm),
	KUNIT_CASE_SLOW(impossible_offer_is_counted),
	KUNIT_CASE_SLOW(peers_keys_are_limited),
	KUNIT_CASE_SLOW(deleted_key_is_not_written_to),
	KUNIT_CASE_SLOW(accept_with_an_unconfirmed_key_is_declined),
	KUNIT_CASE_SLOW(flood_of_letters_ends_the_link),
	KUNIT_CASE_SLOW(peer_that_posts_no_receives_is_given_up),
	KUNIT_CASE_SLOW(idle_link_is_tested),
	KUNIT_CASE_SLOW(full_group_is_followed_by_another),
	KUNIT_CASE_SLOW(groups_are_limited),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_link",
	.init = set_up,
	.test_cases = cases,
};

kunit_test_suite(suite);
