// SPDX-License-Identifier: GPL-2.0
/* A group with two links, over two cables. */

#include <linux/rtnetlink.h>

#include "lab.h"

static int set_up_two_cables(struct kunit *test)
{
	static const char * const names[] = { "smcrxe3", "smcrxe2" };
	static const char * const addresses[] = { "10.9.0.12", "10.9.0.11" };
	struct net_device *ends[2];
	struct net *nets[2];
	struct lab *lab;

	set_up(test);
	lab = test->priv;
	/* The other way round, since the first end's name is taken. */
	nets[0] = lab->net[SMC_SERVER];
	nets[1] = lab->net[SMC_CLIENT];
	test_net_veth(test, nets, ends);
	for (int i = 0; i < ARRAY_SIZE(ends); i++) {
		EXPECT_SOON(test, netif_oper_up(ends[i]));
		KUNIT_ASSERT_EQ(test, rxe_newlink(names[i], ends[i], NULL), 0);
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_device, ends[i]), 0);
		test_net_add_address(test, ends[i], addresses[i]);
	}
	return 0;
}

static bool has_settled(struct socket *sock, enum smc_group_type type)
{
	struct smc_group *group = group_of(sock);

	guard(mutex)(&group->mutex);
	return smc_group_type(group) == type && !group->adding.step;
}

static void await_type(struct kunit *test, struct pair pair, enum smc_group_type type)
{
	EXPECT_SOON(test, has_settled(pair.client, type) && has_settled(pair.server, type));
}

static struct pair connect_twice_linked(struct kunit *test)
{
	struct pair pair = connect_pair(test, SMC_PHASE_RDMA);

	await_type(test, pair, SMC_GROUP_SYMMETRIC);
	return pair;
}

static struct smc_link *link_of(struct socket *sock)
{
	return READ_ONCE(conn_of(sock)->chan.link);
}

static struct smc_link *spare_of(struct socket *sock)
{
	struct smc_link *link;

	smc_for_each_link(link, group_of(sock))
		if (smc_link_is_active(link) && link != link_of(sock))
			break;
	return link;
}

/* From now on @link neither takes nor acknowledges anything, and nobody knows. */
static void deafen(struct kunit *test, struct smc_link *link)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };

	scoped_guard(spinlock_bh, &link->lock)
		link->running = false;
	KUNIT_ASSERT_EQ(test, ib_modify_qp(link->qp, &attr, IB_QP_STATE), 0);
	complete_all(&link->drained);
}

static void send_chunk(struct kunit *test, struct socket *sock)
{
	struct lab *lab = test->priv;

	get_random_bytes(lab->out, CHUNK);
	KUNIT_ASSERT_EQ(test, send_bytes(test, sock, CHUNK), CHUNK);
}

static void expect_chunk(struct kunit *test, struct socket *sock)
{
	struct lab *lab = test->priv;

	KUNIT_ASSERT_EQ(test, receive_bytes(test, sock, CHUNK), CHUNK);
	KUNIT_ASSERT_EQ(test, memcmp(lab->in, lab->out, CHUNK), 0);
}

static void connections_share_symmetric_links(struct kunit *test)
{
	struct pair first = connect_twice_linked(test);
	struct pair second = connect_pair(test, SMC_PHASE_RDMA);

	KUNIT_EXPECT_PTR_EQ(test, group_of(first.server), group_of(second.server));
	KUNIT_EXPECT_PTR_NE(test, link_of(first.server), link_of(second.server));
	KUNIT_EXPECT_EQ(test, link_of(second.client)->id, link_of(second.server)->id);
	expect_carries(test, second.client, second.server, 3);
	expect_carries(test, second.server, second.client, 3);
}

/* The client notices, the server does, or both do at once so that their messages cross. */
static void lose_links(struct kunit *test, struct pair pair)
{
	for (int who = 1; who <= 3; who++) {
		struct smc_link *client = link_of(pair.client), *server = link_of(pair.server);

		deafen(test, server);
		send_chunk(test, pair.client);
		if (who & BIT(SMC_CLIENT))
			smc_link_fail(client, SMC_FAULT_TRANSPORT);
		if (who & BIT(SMC_SERVER))
			smc_link_fail(server, SMC_FAULT_TRANSPORT);
		expect_chunk(test, pair.server);
		expect_carries(test, pair.server, pair.client, 1);
		await_type(test, pair, SMC_GROUP_SYMMETRIC);
		KUNIT_EXPECT_EQ(test, count_of(test, SMC_CLIENT, SMC_STAT_LINK_LOST), who);
		KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_LINK_LOST), who);
	}
	KUNIT_EXPECT_GE(test, count_of(test, SMC_CLIENT, SMC_STAT_FAILOVER), 3);
}

static void lost_data_is_written_again(struct kunit *test)
{
	lose_links(test, connect_twice_linked(test));
}

/* Software RoCE has no GIDs for version 1, but its links can carry the messages. */
static void version_1_lists_keys_in_continuations(struct kunit *test)
{
	struct pair pairs[5] = { connect_twice_linked(test) };

	for (int i = 1; i < ARRAY_SIZE(pairs); i++)
		pairs[i] = connect_pair(test, SMC_PHASE_RDMA);
	group_of(pairs[0].client)->fabric.version = SMC_V1;
	group_of(pairs[0].server)->fabric.version = SMC_V1;
	lose_links(test, pairs[0]);
	for (int i = 1; i < ARRAY_SIZE(pairs); i++) {
		expect_carries(test, pairs[i].client, pairs[i].server, 1);
		expect_carries(test, pairs[i].server, pairs[i].client, 1);
	}
}

static void data_that_had_arrived_is_not_repeated(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct smc_conn *conn = conn_of(pair.client);

	expect_carries(test, pair.client, pair.server, 1);
	EXPECT_SOON(test, READ_ONCE(conn->count.tx_delivered) == CHUNK);
	/* As if the acknowledgements had been lost. */
	scoped_guard(spinlock_bh, &conn->lock) {
		conn->count.tx_delivered = 0;
		conn->chan.delivered_seq = 0;
	}
	smc_link_fail(link_of(pair.client), SMC_FAULT_TRANSPORT);
	EXPECT_SOON(test, READ_ONCE(conn->count.tx_delivered) == CHUNK);
	expect_carries(test, pair.client, pair.server, 3);
}

static void reader_validates_after_a_long_download(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct smc_conn *reader = conn_of(pair.client), *writer = conn_of(pair.server);
	const u16 updates = 40 * 1024 - 1;

	/* As if it had sent so many, none of which asks for a completion. */
	scoped_guard(spinlock_bh, &reader->lock)
		reader->chan.sent.seq = updates;
	scoped_guard(spinlock_bh, &writer->lock)
		writer->chan.rx_seq = updates;
	expect_carries(test, pair.server, pair.client, 6);
	EXPECT_SOON(test, !READ_ONCE(reader->chan.in_flight));

	smc_link_fail(link_of(pair.client), SMC_FAULT_TRANSPORT);
	EXPECT_SOON(test, READ_ONCE(writer->chan.peer_has_moved));
	expect_carries(test, pair.client, pair.server, 1);
}

static void close_outlasts_the_link(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct smc_link *link = link_of(pair.server);

	deafen(test, link);
	send_chunk(test, pair.client);
	close_socket(test, pair.client);
	smc_link_fail(link, SMC_FAULT_TRANSPORT);
	expect_chunk(test, pair.server);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), 0);
}

static void key_request_outlasts_the_link(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct smc_group *server = group_of(pair.server);
	struct socket *sock = open_socket(test, SMC_CLIENT), *accepted;

	deafen(test, link_of(pair.client));
	KUNIT_ASSERT_EQ(test, dial(sock, O_NONBLOCK), -EINPROGRESS);
	EXPECT_SOON(test, READ_ONCE(server->rkeys.request));
	smc_link_fail(server->primary, SMC_FAULT_TRANSPORT);
	accepted = accept_one(test);
	KUNIT_ASSERT_EQ(test, dial(sock, 0), 0);
	KUNIT_ASSERT_EQ(test, smc_phase(smc_sk(sock->sk)), SMC_PHASE_RDMA);
	expect_carries(test, sock, accepted, 1);

	/* The link that replaces it knows the new buffers too. */
	await_type(test, pair, SMC_GROUP_SYMMETRIC);
	smc_link_fail(link_of(accepted), SMC_FAULT_TRANSPORT);
	expect_carries(test, sock, accepted, 3);
	expect_carries(test, accepted, sock, 3);
}

static void validation_may_overtake_the_old_link(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct smc_channel *chan = &conn_of(pair.server)->chan;
	struct smc_link *new = spare_of(pair.client);

	forge_cdc(test, pair.client, new, (struct smc_cdc) { .flags = SMC_CDC_FAILOVER });
	forge_cdc(test, pair.client, new, (struct smc_cdc) { .seq = 2, .produced.offset = 20 });
	EXPECT_SOON(test, READ_ONCE(chan->held_from));
	KUNIT_EXPECT_EQ(test, conn_of(pair.server)->count.rx_arrived, 0);

	forge_cdc(test, pair.client, NULL, (struct smc_cdc) { .produced.offset = 10 });
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 20), 20);
	/* Linux goes back to what it knows to have arrived. */
	forge_cdc(test, pair.client, new, (struct smc_cdc) { .seq = 3, .produced.offset = 15 });
	forge_cdc(test, pair.client, new, (struct smc_cdc) { .seq = 4, .produced.offset = 21 });
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), 1);
}

static void held_data_is_fetched_before_its_link_goes(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct smc_channel *chan = &conn_of(pair.server)->chan;
	struct smc_link *new = spare_of(pair.client);

	forge_cdc(test, pair.client, new, (struct smc_cdc) { .seq = 2, .produced.offset = 20 });
	EXPECT_SOON(test, READ_ONCE(chan->held_from));
	smc_link_fail(chan->held_from, SMC_FAULT_TRANSPORT);
	EXPECT_SOON(test, READ_ONCE(chan->held_synced) == 20);

	forge_cdc(test, pair.client, NULL, (struct smc_cdc) { .produced.offset = 5 });
	forge_cdc(test, pair.client, NULL, (struct smc_cdc) { .seq = 1, .produced.offset = 10 });
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 20), 20);
}

/* As with Linux, whose receiver does not repeat its cursor. */
static void full_window_is_probed(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct smc_conn *sender = conn_of(pair.client), *receiver = conn_of(pair.server);
	int chunks = receiver->rmb->size / CHUNK + 1;
	struct smc_link *link = link_of(pair.client);
	u32 posted;

	for (int i = 0; i < chunks; i++)
		send_chunk(test, pair.client);
	EXPECT_SOON(test, READ_ONCE(sender->count.tx_delivered) == sender->count.tx_posted);
	posted = sender->count.tx_posted;
	/* The receiver has read everything, and believes that it has said so. */
	scoped_guard(spinlock_bh, &receiver->lock) {
		receiver->count.rx_read = posted;
		receiver->count.rx_announced = posted;
	}

	smc_link_fail(link, SMC_FAULT_TRANSPORT);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, chunks * CHUNK - posted),
			chunks * CHUNK - posted);
}

static void bad_llc_ends_its_link_alone(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);

	smc_flows_send(link_of(pair.client), &(struct smc_llc) { .type = 0xf });
	EXPECT_SOON(test, count_of(test, SMC_CLIENT, SMC_STAT_LINK_LOST));
	KUNIT_EXPECT_EQ(test, count_of(test, SMC_SERVER, SMC_STAT_BAD_LLC), 1);
	expect_carries(test, pair.client, pair.server, 1);
	await_type(test, pair, SMC_GROUP_SYMMETRIC);
}

static void set_port(struct kunit *test, struct net_device *ndev, bool up)
{
	unsigned int flags = up ? ndev->flags | IFF_UP : ndev->flags & ~IFF_UP;

	rtnl_lock();
	KUNIT_EXPECT_EQ(test, dev_change_flags(ndev, flags, NULL), 0);
	rtnl_unlock();
}

static bool is_symmetric_amid_events(struct pair pair)
{
	smc_groups_review_ports(NULL);
	return has_settled(pair.client, SMC_GROUP_SYMMETRIC);
}

static void port_goes_and_returns(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct lab *lab = test->priv;

	set_port(test, lab->ends[SMC_CLIENT], false);
	await_type(test, pair, SMC_GROUP_SINGLE);
	expect_carries(test, pair.client, pair.server, 1);
	set_port(test, lab->ends[SMC_CLIENT], true);
	EXPECT_SOON(test, is_symmetric_amid_events(pair));
}

static void address_goes_and_returns(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct lab *lab = test->priv;

	test_net_del_address(test, lab->ends[SMC_SERVER], "10.9.0.2");
	await_type(test, pair, SMC_GROUP_SINGLE);
	expect_carries(test, pair.client, pair.server, 1);
	test_net_add_address(test, lab->ends[SMC_SERVER], "10.9.0.2");
	await_type(test, pair, SMC_GROUP_SYMMETRIC);
}

static void queue_pair_event_ends_its_link(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct ib_qp *qp = link_of(pair.server)->qp;
	struct ib_event event = {
		.device = qp->device,
		.element.qp = qp,
		.event = IB_EVENT_QP_FATAL,
	};

	qp->event_handler(&event, qp->qp_context);
	EXPECT_SOON(test, count_of(test, SMC_CLIENT, SMC_STAT_FAILOVER));
	expect_carries(test, pair.client, pair.server, 1);
	await_type(test, pair, SMC_GROUP_SYMMETRIC);
}

static void fatal_device_is_left(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct ib_event event = {
		.device = link_of(pair.server)->path.dev->ib,
		.event = IB_EVENT_DEVICE_FATAL,
	};

	ib_dispatch_event(&event);
	EXPECT_SOON(test, count_of(test, SMC_CLIENT, SMC_STAT_FAILOVER));
	expect_carries(test, pair.client, pair.server, 1);
	KUNIT_EXPECT_PTR_NE(test, link_of(pair.server)->path.dev->ib, event.device);
}

static void device_goes_with_work_pending(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct lab *lab = test->priv;

	deafen(test, link_of(pair.server));
	send_chunk(test, pair.client);
	remove_device(lab->ends[SMC_CLIENT]);
	expect_chunk(test, pair.server);
}

static void group_ends_with_its_last_link(struct kunit *test)
{
	struct pair pair = connect_twice_linked(test);
	struct smc_group *group = group_of(pair.server);

	scoped_guard(mutex, &group->mutex) {
		smc_link_fail(spare_of(pair.server), SMC_FAULT_SILENCE);
		smc_link_fail(link_of(pair.server), SMC_FAULT_SILENCE);
	}
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.server, 1), -ECONNABORTED);
	KUNIT_EXPECT_EQ(test, receive_bytes(test, pair.client, 1), -ECONNABORTED);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_SLOW(connections_share_symmetric_links),
	KUNIT_CASE_SLOW(lost_data_is_written_again),
	KUNIT_CASE_SLOW(version_1_lists_keys_in_continuations),
	KUNIT_CASE_SLOW(data_that_had_arrived_is_not_repeated),
	KUNIT_CASE_SLOW(reader_validates_after_a_long_download),
	KUNIT_CASE_SLOW(close_outlasts_the_link),
	KUNIT_CASE_SLOW(key_request_outlasts_the_link),
	KUNIT_CASE_SLOW(validation_may_overtake_the_old_link),
	KUNIT_CASE_SLOW(held_data_is_fetched_before_its_link_goes),
	KUNIT_CASE_SLOW(full_window_is_probed),
	KUNIT_CASE_SLOW(bad_llc_ends_its_link_alone),
	KUNIT_CASE_SLOW(port_goes_and_returns),
	KUNIT_CASE_SLOW(address_goes_and_returns),
	KUNIT_CASE_SLOW(queue_pair_event_ends_its_link),
	KUNIT_CASE_SLOW(fatal_device_is_left),
	KUNIT_CASE_SLOW(device_goes_with_work_pending),
	KUNIT_CASE_SLOW(group_ends_with_its_last_link),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_failover",
	.init = set_up_two_cables,
	.test_cases = cases,
};

kunit_test_suite(suite);
