// SPDX-License-Identifier: GPL-2.0
/*
 * SMC sockets between two namespaces, over a veth pair and our software RoCE.
 * Here they run under KASAN and lockdep, and one end can be made to lie.
 */

#include <kunit/test.h>
#include <linux/delay.h>
#include <rdma/ib_provider.h>

#include "sw/rxe/device.h"
#include "tests/kunit/mock/net.h"
#include "ulp/smc/cdc.h"
#include "ulp/smc/conn.h"
#include "ulp/smc/report.h"
#include "ulp/smc/socket.h"

#define PATIENCE	(60 * HZ)
#define CHUNK		30011

#define EXPECT_SOON(test, condition) do {					\
	unsigned long _end = jiffies + PATIENCE;				\
										\
	while (!(condition) && time_is_after_jiffies(_end))			\
		msleep(20);							\
	KUNIT_ASSERT_TRUE(test, time_is_after_jiffies(_end));			\
} while (0)

static const char * const device_names[] = { [SMC_CLIENT] = "smcrxe0", [SMC_SERVER] = "smcrxe1" };

static const struct sockaddr_in server_address = {
	.sin_family = AF_INET,
	.sin_port = htons(7609),
	.sin_addr.s_addr = htonl(0x0a090002),
};

struct lab {
	struct net *net[2];		/* by role */
	struct net_device *ends[2];
	struct socket *listener;
	u8 out[CHUNK];
	u8 in[CHUNK];
};

struct pair {
	struct socket *client;
	struct socket *server;
};

KUNIT_DEFINE_ACTION_WRAPPER(release_socket, sock_release, struct socket *);

static struct socket *keep(struct kunit *test, struct socket *sock)
{
	sock->sk->sk_rcvtimeo = PATIENCE;
	sock->sk->sk_sndtimeo = PATIENCE;
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_socket, sock), 0);
	return sock;
}

static void close_socket(struct kunit *test, struct socket *sock)
{
	kunit_release_action(test, release_socket, sock);
}

static struct socket *open_socket(struct kunit *test, enum smc_role role)
{
	struct lab *lab = test->priv;
	struct socket *sock;

	KUNIT_ASSERT_EQ(test, __sock_create(lab->net[role], AF_SMC, SOCK_STREAM, 0, &sock, 0), 0);
	return keep(test, sock);
}

static int dial(struct socket *sock, int flags)
{
	return kernel_connect(sock, (void *)&server_address, sizeof(server_address), flags);
}

static struct socket *accept_one(struct kunit *test)
{
	struct lab *lab = test->priv;
	struct socket *sock;

	KUNIT_ASSERT_EQ(test, kernel_accept(lab->listener, &sock, 0), 0);
	return keep(test, sock);
}

static struct pair connect_pair(struct kunit *test, enum smc_phase phase)
{
	struct pair pair = { .client = open_socket(test, SMC_CLIENT) };

	KUNIT_ASSERT_EQ(test, dial(pair.client, 0), 0);
	pair.server = accept_one(test);
	KUNIT_ASSERT_EQ_MSG(test, smc_phase(smc_sk(pair.client->sk)), phase, "reasons %x, %x",
			    smc_sk(pair.client->sk)->why.reason, smc_sk(pair.server->sk)->why.reason);
	KUNIT_ASSERT_EQ(test, smc_phase(smc_sk(pair.server->sk)), phase);
	return pair;
}

static struct smc_conn *conn_of(struct socket *sock)
{
	return smc_sk(sock->sk)->conn;
}

static int send_bytes(struct kunit *test, struct socket *sock, size_t len)
{
	struct lab *lab = test->priv;
	struct kvec vec = { lab->out, len };

	return kernel_sendmsg(sock, &(struct msghdr) { .msg_flags = MSG_NOSIGNAL }, &vec, 1, len);
}

static int receive_bytes(struct kunit *test, struct socket *sock, size_t len)
{
	struct lab *lab = test->priv;
	struct kvec vec = { lab->in, len };

	return kernel_recvmsg(sock, &(struct msghdr) {}, &vec, 1, len, MSG_WAITALL);
}

static void expect_carries(struct kunit *test, struct socket *from, struct socket *to, int chunks)
{
	struct lab *lab = test->priv;

	while (chunks--) {
		get_random_bytes(lab->out, CHUNK);
		KUNIT_ASSERT_EQ(test, send_bytes(test, from, CHUNK), CHUNK);
		KUNIT_ASSERT_EQ(test, receive_bytes(test, to, CHUNK), CHUNK);
		KUNIT_ASSERT_EQ(test, memcmp(lab->in, lab->out, CHUNK), 0);
	}
}

static void remove_device(void *ndev)
{
	struct ib_device *dev = ib_device_get_by_netdev(ndev, RDMA_DRIVER_RXE);

	if (!dev)
		return;
	get_device(&dev->dev);
	ib_device_put(dev);
	ib_unregister_device(dev);
	put_device(&dev->dev);
}

static int set_up(struct kunit *test)
{
	static const char * const addresses[] = { "10.9.0.1", "10.9.0.2" };
	struct lab *lab = kunit_kzalloc(test, sizeof(*lab), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, lab);
	test->priv = lab;
	lab->net[SMC_CLIENT] = test_net_namespace(test);
	lab->net[SMC_SERVER] = test_net_namespace(test);
	test_net_veth(test, lab->net, lab->ends);

	for (int role = SMC_CLIENT; role <= SMC_SERVER; role++) {
		struct smc_eids *eids = &smc_net(lab->net[role])->eids;
		struct net_device *end = lab->ends[role];

		EXPECT_SOON(test, netif_oper_up(end));
		KUNIT_ASSERT_EQ(test, rxe_newlink(device_names[role], end, NULL), 0);
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_device, end), 0);
		test_net_add_address(test, end, addresses[role]);
		memset(&eids->eid[eids->count++], 'A', sizeof(struct smc_eid));
	}

	lab->listener = open_socket(test, SMC_SERVER);
	KUNIT_ASSERT_EQ(test, kernel_bind(lab->listener, (void *)&server_address,
					  sizeof(server_address)), 0);
	KUNIT_ASSERT_EQ(test, kernel_listen(lab->listener, 2), 0);
	return 0;
}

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
	EXPECT_SOON(test, smc_conn_rx_window(conn_of(pair.server)).len == CHUNK);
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
