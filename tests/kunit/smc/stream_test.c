// SPDX-License-Identifier: GPL-2.0
/* What the differential test cannot bring about, and its paths under KASAN and lockdep. */

#include <net/inet_common.h>
#include <net/tcp.h>

#include "tests/kunit/smc/lab.h"
#include "ulp/smc/clc.h"

static void set_option(struct kunit *test, struct socket *sock, int level, int name, int value)
{
	KUNIT_ASSERT_EQ(test, sock->ops->setsockopt(sock, level, name, KERNEL_SOCKPTR(&value),
						    sizeof(value)), 0);
}

static int say(struct socket *sock, char *text, int flags)
{
	struct msghdr msg = { .msg_flags = flags | MSG_NOSIGNAL };
	struct kvec vec = { text, strlen(text) };

	return kernel_sendmsg(sock, &msg, &vec, 1, vec.iov_len);
}

static int hear_urgent(struct socket *sock)
{
	u8 byte;
	struct kvec vec = { &byte, 1 };
	int ret = kernel_recvmsg(sock, &(struct msghdr) {}, &vec, 1, 1, MSG_OOB);

	return ret == 1 ? byte : ret;
}

static struct smc_sock *listener_of(struct kunit *test)
{
	struct lab *lab = test->priv;

	return smc_sk(lab->listener->sk);
}

static struct socket *tcp_client(struct kunit *test)
{
	struct lab *lab = test->priv;
	struct socket *sock;

	KUNIT_ASSERT_EQ(test, __sock_create(lab->net[SMC_CLIENT], AF_INET, SOCK_STREAM, IPPROTO_TCP,
					    &sock, 0), 0);
	return keep(test, sock);
}

/* It offers SMC in its SYN, and says no more. */
static struct socket *silent_client(struct kunit *test)
{
	struct smc_backlog *backlog = &listener_of(test)->backlog;
	unsigned int before = READ_ONCE(backlog->nr_shaking);
	struct socket *sock = tcp_client(test);

	tcp_sk(sock->sk)->syn_smc = 1;
	KUNIT_ASSERT_EQ(test, dial(sock, 0), 0);
	EXPECT_SOON(test, READ_ONCE(backlog->nr_shaking) > before);
	flush_work(&backlog->work);
	return sock;
}

static struct smc_sock *oldest_child(struct kunit *test)
{
	return list_first_entry(&listener_of(test)->backlog.shaking, struct smc_sock, backlog_node);
}

static void decline_late(struct kunit *test, struct socket *server)
{
	struct smc_clc clc = { SMC_CLC_DECLINE, SMC_V2, .decline.reason = SMC_REASON_PEER_BUFFER };
	struct kvec vec = { kunit_kzalloc(test, SMC_CLC_MAX_LEN, GFP_KERNEL) };

	smc_sk(server->sk)->tcp->sk->sk_rcvtimeo = PATIENCE;
	KUNIT_ASSERT_NOT_NULL(test, vec.iov_base);
	vec.iov_len = smc_clc_build(&clc, vec.iov_base);
	KUNIT_ASSERT_EQ(test, kernel_sendmsg(smc_sk(server->sk)->tcp, &(struct msghdr) {}, &vec, 1,
					     vec.iov_len), vec.iov_len);
}

struct reader {
	struct work_struct work;
	struct socket *sock;
	char text[8];
	int result;
};

static void read_in_background(struct work_struct *work)
{
	struct reader *reader = container_of(work, struct reader, work);
	struct kvec vec = { reader->text, sizeof(reader->text) - 1 };

	reader->result = kernel_recvmsg(reader->sock, &(struct msghdr) {}, &vec, 1, vec.iov_len, 0);
}

KUNIT_DEFINE_ACTION_WRAPPER(await_work, flush_work, struct work_struct *);

static void late_decline_loses_nothing(struct kunit *test)
{
	struct reader *reader = kunit_kzalloc(test, sizeof(*reader), GFP_KERNEL);
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct socket *tcp = smc_sk(pair.server->sk)->tcp;
	struct lab *lab = test->priv;

	get_random_bytes(lab->out, CHUNK);
	KUNIT_ASSERT_EQ(test, send_bytes(test, pair.client, CHUNK), CHUNK);
	KUNIT_ASSERT_EQ(test, kernel_sock_shutdown(pair.client, SHUT_WR), 0);
	EXPECT_SOON(test, smc_conn_was_heard(conn_of(pair.server)));
	/* Less than it has sent. */
	set_option(test, pair.client, SOL_SOCKET, SO_SNDBUF, 1);

	KUNIT_ASSERT_NOT_NULL(test, reader);
	reader->sock = pair.client;
	INIT_WORK(&reader->work, read_in_background);
	queue_work(system_unbound_wq, &reader->work);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, await_work, &reader->work), 0);
	EXPECT_SOON(test, waitqueue_active(sk_sleep(pair.client->sk)));	/* or soon enough */

	decline_late(test, pair.server);
	KUNIT_ASSERT_EQ(test, say(tcp, "reply", 0), 5);
	flush_work(&reader->work);
	KUNIT_EXPECT_STREQ(test, reader->text, "reply");
	KUNIT_EXPECT_EQ(test, smc_sk(pair.client->sk)->why.peer_reason, SMC_REASON_PEER_BUFFER);
	KUNIT_ASSERT_EQ(test, receive_bytes(test, tcp, CHUNK), CHUNK);
	KUNIT_EXPECT_MEMEQ(test, lab->in, lab->out, CHUNK);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, tcp, 1), 0);
}

/* More than the send buffer holds. */
static void send_three_chunks(struct kunit *test, struct socket *sock)
{
	struct lab *lab = test->priv;

	get_random_bytes(lab->out, CHUNK);
	for (int i = 0; i < 3; i++)
		KUNIT_ASSERT_EQ(test, send_bytes(test, sock, CHUNK), CHUNK);
}

static void late_decline_finds_a_closed_socket_ready(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct socket *tcp = smc_sk(pair.server->sk)->tcp;
	struct lab *lab = test->priv;

	smc_sk(pair.client->sk)->late.until = get_jiffies_64() + PATIENCE;
	/* A server that declines does not answer over RDMA. */
	scoped_guard(spinlock_bh, &conn_of(pair.server)->lock)
		conn_of(pair.server)->peer.index = 0;
	send_three_chunks(test, pair.client);
	KUNIT_ASSERT_EQ(test, say(pair.client, "!", MSG_OOB), 1);
	KUNIT_ASSERT_EQ(test, say(pair.client, "after", 0), 5);
	close_socket(test, pair.client);

	decline_late(test, pair.server);
	for (int i = 0; i < 3; i++) {
		KUNIT_ASSERT_EQ(test, receive_bytes(test, tcp, CHUNK), CHUNK);
		KUNIT_ASSERT_EQ(test, memcmp(lab->in, lab->out, CHUNK), 0);
	}
	EXPECT_SOON(test, hear_urgent(tcp) == '!');
	KUNIT_ASSERT_EQ(test, receive_bytes(test, tcp, CHUNK), 5);
	KUNIT_EXPECT_MEMEQ(test, lab->in, "after", 5);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, tcp, 1), 0);
}

static void too_late_a_decline_resets(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_sock *client = smc_sk(pair.client->sk);

	client->late.until = get_jiffies_64() + PATIENCE;
	send_three_chunks(test, pair.client);
	KUNIT_EXPECT_NOT_NULL(test, client->late.kept);
	client->late.until = get_jiffies_64() + HZ / 10;
	mod_delayed_work(smc_wq, &client->work, 0);
	EXPECT_SOON(test, !READ_ONCE(client->late.kept));

	decline_late(test, pair.server);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNRESET);
}

/* The client's link fails, and the server has said nothing on it. */
static struct pair strand_client(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_conn *conn = conn_of(pair.client);

	smc_sk(pair.client->sk)->late.until = get_jiffies_64() + PATIENCE;
	smc_conn_begin_trial(conn);
	conn->trial_began += PATIENCE;
	smc_group_fail(conn->group, SMC_FAULT_OUT_OF_SYNC);
	EXPECT_SOON(test, smc_conn_is_flushed(conn));
	KUNIT_ASSERT_EQ(test, say(pair.client, "hello", 0), 5);
	return pair;
}

static void late_decline_may_follow_the_links_end(struct kunit *test)
{
	struct pair pair = strand_client(test);

	decline_late(test, pair.server);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, smc_sk(pair.server->sk)->tcp, 5), 5);
	KUNIT_EXPECT_EQ(test, pair.client->sk->sk_err, 0);
}

static void links_end_is_an_error_without_a_decline(struct kunit *test)
{
	struct pair pair = strand_client(test);
	struct smc_sock *client = smc_sk(pair.client->sk);

	client->late.until = get_jiffies_64() + HZ / 10;
	mod_delayed_work(smc_wq, &client->work, 0);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNABORTED);
}

static void unsent_data_holds_its_namespace(struct kunit *test)
{
	struct lab *lab = test->priv;
	refcount_t *holds = &lab->net[SMC_CLIENT]->ns.count;
	unsigned int before = refcount_read(holds);
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);

	expect_carries(test, pair.server, pair.client, 1);
	send_three_chunks(test, pair.client);
	close_socket(test, pair.client);
	/* The sockets' own holds take a moment to go. */
	EXPECT_SOON(test, refcount_read(holds) <= before + 1);
	msleep(200);
	KUNIT_EXPECT_EQ(test, refcount_read(holds), before + 1);

	for (int i = 0; i < 3; i++)
		KUNIT_ASSERT_EQ(test, receive_bytes(test, pair.server, CHUNK), CHUNK);
	EXPECT_SOON(test, refcount_read(holds) == before);
}

/* Returns the server's end of a connection whose client has sent something, and closed. */
static struct socket *send_and_close(struct kunit *test, unsigned long time)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);

	smc_sk(pair.client->sk)->late.until = get_jiffies_64() + time;
	KUNIT_ASSERT_EQ(test, say(pair.client, "bye", 0), 3);
	close_socket(test, pair.client);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, CHUNK), 3);
	return pair.server;
}

static void closed_socket_goes_in_time_or_with_its_peer(struct kunit *test)
{
	struct sock *tcp = smc_sk(send_and_close(test, HZ / 4)->sk)->tcp->sk;
	struct socket *server;

	EXPECT_SOON(test, READ_ONCE(tcp->sk_state) == TCP_CLOSE_WAIT);

	server = send_and_close(test, 2 * PATIENCE);
	tcp = smc_sk(server->sk)->tcp->sk;
	KUNIT_EXPECT_EQ(test, tcp->sk_state, TCP_ESTABLISHED);
	KUNIT_ASSERT_EQ(test, kernel_sock_shutdown(smc_sk(server->sk)->tcp, SHUT_WR), 0);
	/* A reset, which spares the server TIME-WAIT. */
	EXPECT_SOON(test, READ_ONCE(tcp->sk_err) == ECONNRESET);
}

static void connection_outlives_its_tcp(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_sock *client = smc_sk(pair.client->sk);

	expect_carries(test, pair.client, pair.server, 1);
	tcp_abort(client->tcp->sk, ETIMEDOUT);
	flush_delayed_work(&client->work);
	expect_carries(test, pair.server, pair.client, 1);
	expect_carries(test, pair.client, pair.server, 1);
}

static void urgent_data_is_heralded_past_a_full_buffer(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct lab *lab = test->priv;

	send_three_chunks(test, pair.client);
	KUNIT_ASSERT_EQ(test, say(pair.client, "!", MSG_OOB), 1);
	KUNIT_ASSERT_EQ(test, say(pair.client, "after", 0), 5);
	EXPECT_SOON(test, hear_urgent(pair.server) == -EAGAIN);

	for (int i = 0; i < 2; i++)
		KUNIT_ASSERT_EQ(test, receive_bytes(test, pair.server, CHUNK), CHUNK);
	EXPECT_SOON(test, hear_urgent(pair.server) == '!');
	EXPECT_SOON(test, smc_conn_queues(conn_of(pair.client)).undelivered == 5);
	KUNIT_EXPECT_EQ(test, smc_conn_queues(conn_of(pair.client)).unsent, 5);
	KUNIT_ASSERT_EQ(test, receive_bytes(test, pair.server, CHUNK), CHUNK);
	KUNIT_ASSERT_EQ(test, receive_bytes(test, pair.server, 5), 5);
	KUNIT_EXPECT_MEMEQ(test, lab->in, "after", 5);
}

/* The peer has been told that the byte is read, and has reused its place in the ring. */
static void an_urgent_byte_put_in_line_outlasts_the_next(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct smc_conn *reader = conn_of(pair.server);
	struct lab *lab = test->priv;

	KUNIT_ASSERT_EQ(test, say(pair.client, "!", MSG_OOB), 1);
	EXPECT_SOON(test, READ_ONCE(conn_of(pair.client)->count.tx_consumed) == 1);
	send_three_chunks(test, pair.client);
	EXPECT_SOON(test, smc_conn_queues(reader).unread == reader->rmb->size + 1);
	sock_set_flag(pair.server->sk, SOCK_URGINLINE);
	KUNIT_ASSERT_EQ(test, say(pair.client, "?", MSG_OOB), 1);
	EXPECT_SOON(test, !smc_conn_queues(reader).at_mark);

	KUNIT_ASSERT_EQ(test, receive_bytes(test, pair.server, 100), 100);
	KUNIT_EXPECT_EQ(test, lab->in[0], '!');
	KUNIT_EXPECT_MEMEQ(test, lab->in + 1, lab->out, 99);
}

/* How much of three one-byte sends is unsent before any has completed. */
static u32 held_of_three(struct kunit *test, struct pair pair)
{
	struct smc_conn *conn = conn_of(pair.client);
	u32 unsent;

	EXPECT_SOON(test, !smc_conn_queues(conn).undelivered);
	local_bh_disable();
	for (int i = 0; i < 3; i++)
		smc_conn_queued(conn, 1, 0);
	unsent = smc_conn_queues(conn).unsent;
	local_bh_enable();
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 3), 3);
	return unsent;
}

static void small_writes_wait_for_those_in_flight(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);
	struct lab *lab = test->priv;

	KUNIT_EXPECT_EQ(test, held_of_three(test, pair), 2);
	set_option(test, pair.client, SOL_TCP, TCP_NODELAY, 1);
	KUNIT_EXPECT_EQ(test, held_of_three(test, pair), 0);
	set_option(test, pair.client, SOL_TCP, TCP_CORK, 1);
	KUNIT_EXPECT_EQ(test, held_of_three(test, pair), 3);

	lab->net[SMC_CLIENT]->smc.sysctl_autocorking_size = 0;
	KUNIT_EXPECT_EQ(test, held_of_three(test, connect_pair(test, SMC_PHASE_RDMA)), 0);
}

static void busy_listener_stops_offering_smc(struct kunit *test)
{
	struct lab *lab = test->priv;

	set_option(test, lab->listener, SOL_SMC, SMC_LIMIT_HS, 1);
	for (int i = 0; i < 2; i++)
		silent_client(test);
	connect_pair(test, SMC_PHASE_RDMA);
	silent_client(test);
	connect_pair(test, SMC_PHASE_TCP);
	set_option(test, lab->listener, SOL_SMC, SMC_LIMIT_HS, 0);
	connect_pair(test, SMC_PHASE_RDMA);
}

static enum smc_phase phase_of_next_client(struct kunit *test)
{
	struct socket *client = open_socket(test, SMC_CLIENT);

	KUNIT_ASSERT_EQ(test, dial(client, 0), 0);
	KUNIT_ASSERT_EQ(test, say(client, "hello", 0), 5);
	return smc_phase(smc_sk(client->sk));
}

static void stalled_listener_lets_no_client_time_out(struct kunit *test)
{
	struct smc_backlog *backlog = &listener_of(test)->backlog;

	/* A backlog of 2 holds three. The fourth waits, and is taken in all the same. */
	for (int i = 1; i <= 4; i++) {
		KUNIT_EXPECT_FALSE(test, backlog->stalled);
		KUNIT_EXPECT_EQ(test, phase_of_next_client(test), SMC_PHASE_RDMA);
		EXPECT_SOON(test, READ_ONCE(backlog->nr_ready) == i);
	}
	KUNIT_EXPECT_EQ(test, phase_of_next_client(test), SMC_PHASE_TCP);
	flush_work(&backlog->work);
	KUNIT_EXPECT_EQ(test, backlog->nr_ready, 4);

	for (int i = 0; i < 5; i++)
		KUNIT_EXPECT_EQ(test, receive_bytes(test, accept_one(test), 5), 5);
	connect_pair(test, SMC_PHASE_RDMA);
}

static int accept_without_memory(struct socket *sock, struct socket *new_sock,
				 struct proto_accept_arg *arg)
{
	WRITE_ONCE(sock->ops, &inet_stream_ops);
	return -ENOMEM;
}

static void listener_tries_a_failed_accept_again(struct kunit *test)
{
	static const struct proto_ops failing_once = {
		.accept = accept_without_memory,
		.release = inet_release,
	};
	struct smc_sock *listener = listener_of(test);

	WRITE_ONCE(listener->tcp->ops, &failing_once);
	KUNIT_ASSERT_EQ(test, dial(tcp_client(test), 0), 0);
	EXPECT_SOON(test, READ_ONCE(listener->backlog.nr_ready));
	KUNIT_EXPECT_PTR_EQ(test, smc_tcp_ops(listener), &inet_stream_ops);
}

static bool soon_idle(struct work_struct *work)
{
	for (int tries = 0; tries < 500 && work_busy(work); tries++)
		msleep(20);
	return !work_busy(work);
}

static void a_held_socket_keeps_no_worker(struct kunit *test)
{
	struct smc_sock *client = smc_sk(connect_pair(test, SMC_PHASE_RDMA).client->sk);
	struct smc_sock *listener = listener_of(test);
	struct socket *caller = tcp_client(test);

	lock_sock(&client->sk);
	client->late.until = get_jiffies_64();
	mod_delayed_work(smc_wq, &client->work, 0);
	KUNIT_EXPECT_TRUE(test, soon_idle(&client->work.work));
	release_sock(&client->sk);
	EXPECT_SOON(test, !READ_ONCE(client->late.until));

	lock_sock(&listener->sk);
	KUNIT_EXPECT_EQ(test, dial(caller, 0), 0);
	msleep(100);
	KUNIT_EXPECT_TRUE(test, soon_idle(&listener->backlog.work));
	release_sock(&listener->sk);
	EXPECT_SOON(test, READ_ONCE(listener->backlog.nr_ready));
}

static void oldest_handshake_makes_way(struct kunit *test)
{
	struct smc_backlog *backlog = &listener_of(test)->backlog;
	struct socket *first = silent_client(test), *second = silent_client(test);

	oldest_child(test)->born -= SMC_HANDSHAKE_FAIR_TIME - HZ / 4;
	scoped_guard(spinlock, &backlog->lock)
		backlog->nr_shaking = SMC_HANDSHAKES_MAX;
	connect_pair(test, SMC_PHASE_RDMA);
	EXPECT_SOON(test, READ_ONCE(first->sk->sk_err));
	KUNIT_EXPECT_LT(test, jiffies - oldest_child(test)->born, 25 * HZ);
	KUNIT_EXPECT_EQ(test, second->sk->sk_state, TCP_ESTABLISHED);
}

static DECLARE_COMPLETION(step_may_end);

static void slow_step(struct work_struct *work)
{
	struct sock *sk = &container_of(work, struct smc_sock, work.work)->sk;

	lock_sock(sk);
	wait_for_completion(&step_may_end);
	release_sock(sk);
}

static void close_does_not_wait_for_a_step(struct kunit *test)
{
	struct socket *client = silent_client(test);
	struct smc_sock *child = oldest_child(test);
	struct lab *lab = test->priv;

	flush_delayed_work(&child->work);
	reinit_completion(&step_may_end);
	child->work.work.func = slow_step;
	mod_delayed_work(smc_wq, &child->work, 0);
	EXPECT_SOON(test, sock_owned_by_user_nocheck(&child->sk));

	close_socket(test, lab->listener);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, client, 1), -ECONNRESET);
	complete_all(&step_may_end);
}

static void ip_socket_connects_again_after_a_disconnect(struct kunit *test)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct lab *lab = test->priv;
	struct socket *client, *server;

	close_socket(test, lab->listener);
	KUNIT_ASSERT_EQ(test, __sock_create(lab->net[SMC_SERVER], AF_INET, SOCK_STREAM, IPPROTO_SMC,
					    &lab->listener, 0), 0);
	KUNIT_ASSERT_EQ(test, kernel_bind(keep(test, lab->listener), (void *)SERVER_ADDRESS,
					  sizeof(*SERVER_ADDRESS)), 0);
	KUNIT_ASSERT_EQ(test, kernel_listen(lab->listener, 2), 0);
	KUNIT_ASSERT_EQ(test, __sock_create(lab->net[SMC_CLIENT], AF_INET, SOCK_STREAM, IPPROTO_SMC,
					    &client, 0), 0);
	keep(test, client);

	for (int i = 0; i < 2; i++) {
		KUNIT_ASSERT_EQ(test, dial(client, 0), 0);
		server = accept_one(test);
		KUNIT_EXPECT_EQ(test, server->sk->sk_family, AF_INET);
		KUNIT_EXPECT_EQ(test, smc_phase(smc_sk(server->sk)), SMC_PHASE_RDMA);
		expect_carries(test, client, server, 1);
		KUNIT_ASSERT_EQ(test, say(client, "corked", MSG_MORE), 6);
		KUNIT_ASSERT_EQ(test, kernel_connect(client, &nowhere, sizeof(nowhere), 0), 0);
		EXPECT_SOON(test, READ_ONCE(server->sk->sk_err) == ECONNRESET);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(late_decline_loses_nothing),
	KUNIT_CASE_SLOW(late_decline_finds_a_closed_socket_ready),
	KUNIT_CASE_SLOW(too_late_a_decline_resets),
	KUNIT_CASE_SLOW(late_decline_may_follow_the_links_end),
	KUNIT_CASE_SLOW(links_end_is_an_error_without_a_decline),
	KUNIT_CASE_SLOW(unsent_data_holds_its_namespace),
	KUNIT_CASE_SLOW(closed_socket_goes_in_time_or_with_its_peer),
	KUNIT_CASE_SLOW(connection_outlives_its_tcp),
	KUNIT_CASE_SLOW(urgent_data_is_heralded_past_a_full_buffer),
	KUNIT_CASE_SLOW(an_urgent_byte_put_in_line_outlasts_the_next),
	KUNIT_CASE_SLOW(small_writes_wait_for_those_in_flight),
	KUNIT_CASE_SLOW(busy_listener_stops_offering_smc),
	KUNIT_CASE_SLOW(stalled_listener_lets_no_client_time_out),
	KUNIT_CASE_SLOW(listener_tries_a_failed_accept_again),
	KUNIT_CASE_SLOW(a_held_socket_keeps_no_worker),
	KUNIT_CASE_SLOW(oldest_handshake_makes_way),
	KUNIT_CASE_SLOW(close_does_not_wait_for_a_step),
	KUNIT_CASE_SLOW(ip_socket_connects_again_after_a_disconnect),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_stream",
	.init = set_up,
	.test_cases = cases,
};

kunit_test_suite(suite);
