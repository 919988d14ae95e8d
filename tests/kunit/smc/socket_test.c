// SPDX-License-Identifier: GPL-2.0
/* Sockets, from their handshake to their end. */

#include "lab.h"
#include "ulp/smc/report.h"

static void carries_data_and_closes(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_report *report = kunit_kzalloc(test, sizeof(*report), GFP_KERNEL);
	unsigned long id = 0;

	expect_carries(test, pair.client, pair.server, 6);
	expect_carries(test, pair.server, pair.client, 6);

	KUNIT_ASSERT_NOT_NULL(test, report);
	KUNIT_ASSERT_TRUE(test, smc_report_next(sock_net(pair.client->sk), &id, report));
	KUNIT_EXPECT_EQ(test, report->conn.tx_prod.count, 6 * CHUNK % SZ_64K);
	KUNIT_EXPECT_STREQ(test, (char *)report->group.lnk[0].ibname, "smcrxe0");

	KUNIT_EXPECT_EQ(test, kernel_sock_shutdown(pair.client, SHUT_WR), 0);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), 0);
	expect_carries(test, pair.server, pair.client, 1);
	close_socket(test, pair.server);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), 0);
}

/* They come while the first contact is still under way. */
static void burst_is_served(struct kunit *test)
{
	struct lab *lab = test->priv;
	struct socket *clients[6];

	KUNIT_ASSERT_EQ(test, kernel_listen(lab->listener, ARRAY_SIZE(clients)), 0);
	for (int i = 0; i < ARRAY_SIZE(clients); i++) {
		clients[i] = open_socket(test, SMC_CLIENT);
		KUNIT_ASSERT_EQ(test, dial(clients[i], O_NONBLOCK), -EINPROGRESS);
	}
	for (int i = 0; i < ARRAY_SIZE(clients); i++) {
		KUNIT_ASSERT_EQ(test, dial(clients[i], 0), 0);
		KUNIT_EXPECT_EQ(test, smc_phase(smc_sk(clients[i]->sk)), SMC_PHASE_RDMA);
	}

	/* Nobody has accepted them. */
	close_socket(test, lab->listener);
	for (int i = 0; i < ARRAY_SIZE(clients); i++)
		KUNIT_EXPECT_EQ(test, receive_bytes(test, clients[i], 1), -ECONNRESET);
	KUNIT_EXPECT_EQ(test, dial(open_socket(test, SMC_CLIENT), 0), -ECONNREFUSED);
}

static void close_works_at_any_point_of_the_handshake(struct kunit *test)
{
	struct lab *lab = test->priv;
	struct socket *sock;
	struct pair pair;

	KUNIT_ASSERT_EQ(test, kernel_listen(lab->listener, 64), 0);
	for (int turns = 0; turns < 24; turns++) {
		sock = open_socket(test, SMC_CLIENT);
		KUNIT_ASSERT_EQ(test, dial(sock, O_NONBLOCK), -EINPROGRESS);
		for (int i = 0; i < turns; i++)
			schedule();
		close_socket(test, sock);
	}
	KUNIT_ASSERT_EQ(test, kernel_sock_shutdown(lab->listener, SHUT_RDWR), 0);
	KUNIT_EXPECT_EQ(test, kernel_accept(lab->listener, &sock, 0), -EINVAL);
	KUNIT_ASSERT_EQ(test, kernel_listen(lab->listener, 2), 0);

	pair = connect_pair(test, SMC_PHASE_RDMA);
	expect_carries(test, pair.client, pair.server, 1);
}

static void falls_back_without_an_eid(struct kunit *test)
{
	struct lab *lab = test->priv;
	struct pair pair;

	smc_net(lab->net[SMC_SERVER])->eids.count = 0;
	pair = connect_pair(test, SMC_PHASE_TCP);
	KUNIT_EXPECT_EQ(test, smc_sk(pair.client->sk)->why.peer_reason, SMC_REASON_NO_DEVICE);
	expect_carries(test, pair.client, pair.server, 1);

	sock_no_linger(smc_sk(pair.client->sk)->tcp->sk);
	close_socket(test, pair.client);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), -ECONNRESET);
	KUNIT_EXPECT_EQ(test, pair.server->sk->sk_err, 0);
}

static void forgotten_group_is_replaced(struct kunit *test)
{
	struct pair old = connect_pair(test, SMC_PHASE_RDMA), next;

	/* A fault of this kind sends the server no word. */
	smc_group_fail(conn_of(old.client)->group, SMC_FAULT_OUT_OF_SYNC);
	next = connect_pair(test, SMC_PHASE_TCP);
	expect_carries(test, next.client, next.server, 1);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, old.server, 1), -ECONNABORTED);
	connect_pair(test, SMC_PHASE_RDMA);
}

static void device_goes_before_its_sockets(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct pair closing = connect_pair(test, SMC_PHASE_RDMA);
	struct lab *lab = test->priv;

	get_random_bytes(lab->out, CHUNK);
	KUNIT_ASSERT_EQ(test, send_bytes(test, pair.client, CHUNK), CHUNK);
	EXPECT_SOON(test, smc_conn_queues(conn_of(pair.server)).unread == CHUNK);
	/* More than the client's buffer takes, so that some is left when the socket goes. */
	for (int i = 0; i < 3; i++)
		KUNIT_ASSERT_EQ(test, send_bytes(test, closing.server, CHUNK), CHUNK);
	close_socket(test, closing.server);

	remove_device(lab->ends[SMC_SERVER]);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, CHUNK), CHUNK);
	KUNIT_EXPECT_EQ(test, memcmp(lab->in, lab->out, CHUNK), 0);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), -ECONNABORTED);
	KUNIT_EXPECT_EQ(test, send_bytes(test, pair.server, 1), -EPIPE);
	connect_pair(test, SMC_PHASE_TCP);
}

static void namespace_ends_its_groups(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_group *group = conn_of(pair.server)->group;
	struct lab *lab = test->priv;

	close_socket(test, pair.client);
	smc_groups_close_net(lab->net[SMC_CLIENT]);
	EXPECT_SOON(test, atomic_read(&group->fault) == SMC_FAULT_PEER_LEFT);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), 0);
}

static void fallen_back_socket_stops_offering_smc(struct kunit *test)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct lab *lab = test->priv;
	struct pair pair;

	smc_net(lab->net[SMC_SERVER])->eids.count = 0;
	pair = connect_pair(test, SMC_PHASE_TCP);
	KUNIT_ASSERT_EQ(test, kernel_connect(pair.client, &nowhere, sizeof(nowhere), 0), 0);
	KUNIT_ASSERT_EQ(test, dial(pair.client, 0), 0);
	KUNIT_ASSERT_EQ(test, send_bytes(test, pair.client, 100), 100);
	pair.server = accept_one(test);
	KUNIT_EXPECT_EQ(test, smc_sk(pair.server->sk)->why.reason, SMC_REASON_PEER_NO_SMC);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 100), 100);
}

/* They all wait in TCP's queue by the time that the listener looks. */
static void listener_takes_more_than_a_batch(struct kunit *test)
{
	struct lab *lab = test->priv;
	struct smc_backlog *backlog = &smc_sk(lab->listener->sk)->backlog;
	struct sock *tcp = smc_sk(lab->listener->sk)->tcp->sk;
	const int count = 70;

	smc_net(lab->net[SMC_SERVER])->eids.count = 0;
	KUNIT_ASSERT_EQ(test, kernel_listen(lab->listener, count), 0);
	disable_work_sync(&backlog->work);
	for (int i = 0; i < count; i++)
		dial(open_socket(test, SMC_CLIENT), O_NONBLOCK);
	EXPECT_SOON(test, READ_ONCE(tcp->sk_ack_backlog) == count);
	enable_and_queue_work(smc_wq, &backlog->work);
	EXPECT_SOON(test, READ_ONCE(backlog->nr_ready) == count);
}

static void return_pages(void *count)
{
	atomic_long_sub((long)count, &smc_buf_pages);
}

static void falls_back_at_the_memory_limit(struct kunit *test)
{
	long all = totalram_pages();
	struct pair pair;

	atomic_long_add(all, &smc_buf_pages);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, return_pages, (void *)all), 0);
	pair = connect_pair(test, SMC_PHASE_TCP);
	KUNIT_EXPECT_EQ(test, smc_sk(pair.server->sk)->why.reason, SMC_REASON_MEMORY);

	kunit_release_action(test, return_pages, (void *)all);
	connect_pair(test, SMC_PHASE_RDMA);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(carries_data_and_closes),
	KUNIT_CASE_SLOW(burst_is_served),
	KUNIT_CASE_SLOW(close_works_at_any_point_of_the_handshake),
	KUNIT_CASE_SLOW(falls_back_without_an_eid),
	KUNIT_CASE_SLOW(forgotten_group_is_replaced),
	KUNIT_CASE_SLOW(device_goes_before_its_sockets),
	KUNIT_CASE_SLOW(namespace_ends_its_groups),
	KUNIT_CASE_SLOW(fallen_back_socket_stops_offering_smc),
	KUNIT_CASE_SLOW(listener_takes_more_than_a_batch),
	KUNIT_CASE_SLOW(falls_back_at_the_memory_limit),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_socket",
	.init = set_up,
	.test_cases = cases,
};

kunit_test_suite(suite);
