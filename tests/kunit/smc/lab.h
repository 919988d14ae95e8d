/* SPDX-License-Identifier: GPL-2.0 */
/*
 * SMC sockets between two namespaces, over a veth pair and our software RoCE.
 * Here they run under KASAN and lockdep, and one end can be made to lie.
 */
#ifndef _VERBENA_TEST_SMC_LAB_H
#define _VERBENA_TEST_SMC_LAB_H

#include <kunit/test.h>
#include <linux/delay.h>
#include <rdma/ib_provider.h>

#include "sw/rxe/device.h"
#include "tests/kunit/mock/net.h"
#include "ulp/smc/conn.h"
#include "ulp/smc/socket.h"
#include "ulp/smc/stats.h"

#define PATIENCE	(60 * HZ)
#define CHUNK		30011

#define EXPECT_SOON(test, condition) do {					\
	unsigned long _end = jiffies + PATIENCE;				\
										\
	while (!(condition) && time_is_after_jiffies(_end))			\
		msleep(20);							\
	KUNIT_ASSERT_TRUE(test, time_is_after_jiffies(_end));			\
} while (0)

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

static inline struct socket *keep(struct kunit *test, struct socket *sock)
{
	sock->sk->sk_rcvtimeo = PATIENCE;
	sock->sk->sk_sndtimeo = PATIENCE;
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_socket, sock), 0);
	return sock;
}

static inline void close_socket(struct kunit *test, struct socket *sock)
{
	kunit_release_action(test, release_socket, sock);
}

static inline struct socket *open_socket(struct kunit *test, enum smc_role role)
{
	struct lab *lab = test->priv;
	struct socket *sock;

	KUNIT_ASSERT_EQ(test, __sock_create(lab->net[role], AF_SMC, SOCK_STREAM, 0, &sock, 0), 0);
	/* Buffers of 64 KiB, however few the connections are. */
	sock->sk->sk_userlocks |= SOCK_BUF_LOCK_MASK;
	smc_sk(sock->sk)->tcp->sk->sk_userlocks |= SOCK_BUF_LOCK_MASK;
	return keep(test, sock);
}

#define SERVER_ADDRESS (&(struct sockaddr_in) { AF_INET, htons(7609), { htonl(0x0a090002) } })

static inline int dial(struct socket *sock, int flags)
{
	return kernel_connect(sock, (void *)SERVER_ADDRESS, sizeof(*SERVER_ADDRESS), flags);
}

static inline struct socket *accept_one(struct kunit *test)
{
	struct lab *lab = test->priv;
	struct socket *sock;

	KUNIT_ASSERT_EQ(test, kernel_accept(lab->listener, &sock, 0), 0);
	return keep(test, sock);
}

static inline struct pair connect_pair(struct kunit *test, enum smc_phase phase)
{
	struct pair pair = { .client = open_socket(test, SMC_CLIENT) };

	KUNIT_ASSERT_EQ(test, dial(pair.client, 0), 0);
	pair.server = accept_one(test);
	KUNIT_ASSERT_EQ_MSG(test, smc_phase(smc_sk(pair.client->sk)), phase, "reasons %x, %x",
			    smc_sk(pair.client->sk)->why.reason,
			    smc_sk(pair.server->sk)->why.reason);
	KUNIT_ASSERT_EQ(test, smc_phase(smc_sk(pair.server->sk)), phase);
	return pair;
}

static inline struct smc_conn *conn_of(struct socket *sock)
{
	return smc_sk(sock->sk)->conn;
}

static inline struct smc_group *group_of(struct socket *sock)
{
	return conn_of(sock)->group;
}

static inline u64 count_of(struct kunit *test, enum smc_role role, enum smc_stat stat)
{
	struct lab *lab = test->priv;
	struct smc_stats sum;

	smc_stats_read(lab->net[role], &sum);
	return sum.count[stat];
}

/* Sends, in the name of @sock, a CDC message that its connection knows nothing of. */
static inline void forge_cdc(struct kunit *test, struct socket *sock, struct smc_link *link,
			     struct smc_cdc cdc)
{
	struct smc_conn *conn = conn_of(sock);
	u8 wire[SMC_MSG_LEN];

	cdc.seq += conn->chan.sent.seq + 1;
	cdc.token ^= conn->peer.token;
	smc_cdc_build(&cdc, wire);
	KUNIT_ASSERT_EQ(test, smc_link_send_llc(link ?: conn->chan.link, wire, sizeof(wire)), 0);
}

static inline int send_bytes(struct kunit *test, struct socket *sock, size_t len)
{
	struct lab *lab = test->priv;
	struct kvec vec = { lab->out, len };

	return kernel_sendmsg(sock, &(struct msghdr) { .msg_flags = MSG_NOSIGNAL }, &vec, 1, len);
}

static inline int receive_bytes(struct kunit *test, struct socket *sock, size_t len)
{
	struct lab *lab = test->priv;
	struct kvec vec = { lab->in, len };

	return kernel_recvmsg(sock, &(struct msghdr) {}, &vec, 1, len, MSG_WAITALL);
}

static inline void expect_carries(struct kunit *test, struct socket *from, struct socket *to,
				  int chunks)
{
	struct lab *lab = test->priv;

	while (chunks--) {
		get_random_bytes(lab->out, CHUNK);
		KUNIT_ASSERT_EQ(test, send_bytes(test, from, CHUNK), CHUNK);
		KUNIT_ASSERT_EQ(test, receive_bytes(test, to, CHUNK), CHUNK);
		KUNIT_ASSERT_EQ(test, memcmp(lab->in, lab->out, CHUNK), 0);
	}
}

static inline void remove_device(void *ndev)
{
	struct ib_device *dev = ib_device_get_by_netdev(ndev, RDMA_DRIVER_RXE);

	if (!dev)
		return;
	get_device(&dev->dev);
	ib_device_put(dev);
	ib_unregister_device(dev);
	put_device(&dev->dev);
}

static inline int set_up(struct kunit *test)
{
	static const char * const device_names[] = { "smcrxe0", "smcrxe1" };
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
	KUNIT_ASSERT_EQ(test, kernel_bind(lab->listener, (void *)SERVER_ADDRESS,
					  sizeof(*SERVER_ADDRESS)), 0);
	KUNIT_ASSERT_EQ(test, kernel_listen(lab->listener, 2), 0);
	return 0;
}

#endif
