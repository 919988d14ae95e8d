// SPDX-License-Identifier: GPL-2.0
/* The SA client. The test plays the SA: it reads requests in the log, and answers them. */
#include "core/mad/sa.h"
#include "tests/kunit/mad/user.h"
#include "tests/kunit/mock/reasons.h"

#define FULL		BIT(FULLMEMBER_JOIN)
#define SEND_ONLY	BIT(SENDONLY_FULLMEMBER_JOIN)
#define JOIN_FIELDS	(IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID | \
			 IB_SA_MCMEMBER_REC_JOIN_STATE)
#define NOT_YET		1

/* The layouts of IBA volume 1, 15.2.5.16 and 15.2.5.17. */
static const u8 wire_path[64] = {
	1, 2, 3, 4, 5, 6, 7, 8,
	[8] = 0xd1, [23] = 0xd2, [24] = 0x51, [39] = 0x52,
	0x12, 0x34, 0x00, 0x13, 0x8a, 0xbc, 0xde, 0x40,
	0x21, 0x85, 0x80, 0x07, 0x12, 0x39, 0x84, 0x47, 0xd2, 0x06,
};

static const u8 wire_member[52] = {
	[0] = 0xff, [15] = 0x01, [16] = 0xfe, [31] = 0x02,
	0x11, 0x22, 0x33, 0x44, 0xc0, 0x01, 0x84, 0x21,
	0xff, 0xff, 0x83, 0x92, 0x9a, 0xbc, 0xde, 0x40, 0x21, 0x80,
};

struct scene {
	struct kunit *test;
	struct fabric *fabric;
	struct fabric_node *node;
	struct ib_sa_client client;
};

struct outcome {
	int calls;
	int status;
	int result;		/* for a multicast callback to return */
	struct sa_path_rec path;
	struct ib_sa_query *query;
	struct ib_sa_multicast *member;
};

static void unregister_client(void *client)
{
	ib_sa_unregister_client(client);
}

static int make_scene(struct kunit *test)
{
	struct scene *scene = kunit_kzalloc(test, sizeof(*scene), GFP_KERNEL);
	struct mock_port *port;

	KUNIT_ASSERT_NOT_NULL(test, scene);
	ib_sa_register_client(&scene->client);
	KUNIT_ASSERT_EQ(test, kunit_add_action(test, unregister_client, &scene->client), 0);
	scene->test = test;
	scene->fabric = fabric_create(test);
	scene->node = fabric_alloc(scene->fabric, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);

	port = &scene->node->mock->ports[1];
	port->attr.sm_lid = ABSENT_LID;
	port->attr.sm_sl = 6;
	port->attr.lmc = 2;
	port->pkeys[0] = 0x8001;
	port->pkeys[2] = IB_DEFAULT_PKEY_FULL;
	mock_register(test, scene->node->mock);
	test->priv = scene;
	return reasons_capture(test);
}

static struct outcome *new_outcome(struct scene *scene)
{
	struct outcome *outcome = kunit_kzalloc(scene->test, sizeof(*outcome), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(scene->test, outcome);
	outcome->status = NOT_YET;
	return outcome;
}

static struct ib_sa_mad *request(struct scene *scene)
{
	fabric_settle(scene->fabric);
	return (struct ib_sa_mad *)&fabric_sent(scene->fabric, 0)->mad;
}

static void answer(struct scene *scene, u16 status, const void *record, size_t len)
{
	struct fabric_packet *packet;
	struct ib_sa_mad *mad;

	fabric_settle(scene->fabric);
	packet = absent_response(fabric_sent(scene->fabric, 0));
	mad = (struct ib_sa_mad *)&packet->mad;
	if (mad->mad_hdr.method != IB_SA_METHOD_DELETE_RESP)
		mad->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	mad->mad_hdr.status = cpu_to_be16(status);
	memcpy(mad->data, record, len);
	fabric_inject(scene->node, 1, packet);
}

/* A retry has the id of its first try. */
static u32 queries(struct scene *scene)
{
	return lower_32_bits(be64_to_cpu(request(scene)->mad_hdr.tid));
}

static void a_path_record_has_its_fields_in_place(struct kunit *test)
{
	struct sa_path_rec rec;
	u8 packed[64];

	ib_sa_unpack_path(wire_path, &rec);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(rec.service_id), 0x0102030405060708);
	KUNIT_EXPECT_TRUE(test, rec.dgid.raw[15] == 0xd2 && rec.sgid.raw[0] == 0x51);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(sa_path_get_dlid(&rec)), 0x1234);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(sa_path_get_slid(&rec)), 0x13);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(rec.flow_label), 0xabcde);
	KUNIT_EXPECT_TRUE(test, rec.ib.raw_traffic == 1 && rec.hop_limit == 0x40);
	KUNIT_EXPECT_TRUE(test, rec.traffic_class == 0x21 && rec.preference == 6);
	KUNIT_EXPECT_TRUE(test, rec.reversible == 1 && rec.numb_path == 5);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(rec.pkey), 0x8007);
	KUNIT_EXPECT_TRUE(test, be16_to_cpu(rec.qos_class) == 0x123 && rec.sl == 9);
	KUNIT_EXPECT_TRUE(test, rec.mtu_selector == IB_SA_EQ && rec.mtu == IB_MTU_2048);
	KUNIT_EXPECT_TRUE(test, rec.rate_selector == IB_SA_LT && rec.rate == IB_RATE_40_GBPS);
	KUNIT_EXPECT_TRUE(test, rec.packet_life_time_selector == 3 && rec.packet_life_time == 18);

	memset(packed, 0xff, sizeof(packed));
	ib_sa_pack_path(&rec, packed);
	KUNIT_EXPECT_MEMEQ(test, packed, wire_path, sizeof(packed));
}

static void a_member_record_has_its_fields_in_place(struct kunit *test)
{
	struct ib_sa_mcmember_rec rec;
	u8 packed[52];

	sa_unpack_mcmember(wire_member, &rec);
	KUNIT_EXPECT_TRUE(test, rec.mgid.raw[15] == 1 && rec.port_gid.raw[15] == 2);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(rec.qkey), 0x11223344);
	KUNIT_EXPECT_TRUE(test, be16_to_cpu(rec.mlid) == 0xc001 && be16_to_cpu(rec.pkey) == 0xffff);
	KUNIT_EXPECT_TRUE(test, rec.mtu == 4 && rec.rate == 3 && rec.packet_life_time == 18);
	KUNIT_EXPECT_TRUE(test, rec.traffic_class == 0x21 && rec.sl == 9 && rec.hop_limit == 0x40);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(rec.flow_label), 0xabcde);
	KUNIT_EXPECT_TRUE(test, rec.scope == 2 && rec.join_state == 1 && rec.proxy_join == 1);

	memset(packed, 0xff, sizeof(packed));
	sa_pack_mcmember(&rec, packed);
	KUNIT_EXPECT_MEMEQ(test, packed, wire_member, sizeof(packed));
}

static void path_found(int status, struct sa_path_rec *path, unsigned int count, void *context)
{
	struct outcome *outcome = context;

	outcome->calls++;
	outcome->status = status;
	if (count)
		outcome->path = *path;
}

static int get_path(struct scene *scene, struct outcome *outcome)
{
	struct sa_path_rec rec = { .dgid.raw[15] = 0xd2 };

	/* As IPoIB does. */
	guard(irq)();
	return ib_sa_path_rec_get(&scene->client, scene->node->device, 1, &rec, IB_SA_PATH_REC_DGID,
				  SA_TRIES * LONG_MS, GFP_ATOMIC, path_found, outcome,
				  &outcome->query);
}

static void a_path_is_asked_of_the_subnet_manager(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct outcome *outcome = new_outcome(scene);
	struct fabric_packet *packet;

	KUNIT_ASSERT_GE(test, get_path(scene, outcome), 0);
	KUNIT_EXPECT_MEMEQ(test, request(scene), "\1\3\2\1", 4);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(request(scene)->mad_hdr.attr_id), 0x35);
	KUNIT_EXPECT_MEMEQ(test, (u8 *)request(scene) + 48, "\0\0\0\0\0\0\0\4", 8);
	KUNIT_EXPECT_EQ(test, request(scene)->data[23], 0xd2);
	packet = fabric_sent(scene->fabric, 0);
	KUNIT_EXPECT_TRUE(test, packet->to.ib.dlid == ABSENT_LID && packet->to.sl == 6);
	KUNIT_EXPECT_TRUE(test, packet->qpn == 1 && packet->wc.pkey_index == 2);

	answer(scene, 0, wire_path, sizeof(wire_path));
	KUNIT_EXPECT_TRUE(test, outcome->calls == 1 && outcome->status == 0);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(outcome->path.ib.dlid), 0x1234);
}

static void a_path_query_ends_once_however_it_ends(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct outcome *outcome = new_outcome(scene);
	int id, old_id;

	old_id = get_path(scene, outcome);
	answer(scene, 0x0300, wire_path, 0);
	KUNIT_EXPECT_EQ(test, outcome->status, -EINVAL);

	get_path(scene, outcome);
	request(scene)->mad_hdr.attr_id = cpu_to_be16(IB_SA_ATTR_MC_MEMBER_REC);
	answer(scene, 0, wire_path, 0);
	KUNIT_EXPECT_EQ(test, outcome->status, -EPROTO);

	id = get_path(scene, outcome);
	ib_sa_cancel_query(old_id, outcome->query);
	fabric_settle(scene->fabric);
	KUNIT_EXPECT_EQ(test, outcome->calls, 2);
	ib_sa_cancel_query(id, outcome->query);
	fabric_settle(scene->fabric);
	ib_sa_cancel_query(id, outcome->query);
	KUNIT_EXPECT_EQ(test, outcome->status, -EINTR);

	get_path(scene, outcome);
	for (int i = 0; i < SA_TRIES; i++)
		fabric_advance(scene->fabric, LONG_MS);
	KUNIT_EXPECT_EQ(test, outcome->status, -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, scene->fabric->sent, 3 + SA_TRIES);

	get_path(scene, outcome);
	ib_unregister_device(scene->node->device);
	KUNIT_EXPECT_EQ(test, outcome->status, -EINTR);
	KUNIT_EXPECT_EQ(test, outcome->calls, 5);
}

static void queries_follow_the_subnet_manager(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct outcome *outcome = new_outcome(scene);
	struct mock_device *mock = scene->node->mock;

	mock->ports[1].attr.sm_lid = 0;
	mock_event(mock, 1, IB_EVENT_PORT_ERR);
	EXPECT_REFUSED(test, get_path(scene, outcome), -EAGAIN, "no subnet manager");
	KUNIT_EXPECT_NULL(test, outcome->query);

	mock->ports[1].attr.sm_lid = 0x99;
	mock_event(mock, 1, IB_EVENT_SM_CHANGE);
	KUNIT_ASSERT_GE(test, get_path(scene, outcome), 0);
	answer(scene, 0, wire_path, 0);
	KUNIT_EXPECT_EQ(test, fabric_sent(scene->fabric, 0)->to.ib.dlid, 0x99);
	KUNIT_EXPECT_EQ(test, outcome->calls, 1);
}

static void records_become_addresses(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct ib_device *device = scene->node->device;
	union ib_gid *gid = &scene->node->mock->ports[1].gids[0];
	struct ib_sa_mcmember_rec member;
	struct rdma_ah_attr attr;
	struct sa_path_rec path;

	ib_sa_unpack_path(wire_path, &path);
	EXPECT_REFUSED(test, ib_init_ah_attr_from_path(device, 1, &path, &attr, NULL), -ENOENT,
		       "has no GID");
	path.sgid = *gid;
	KUNIT_ASSERT_EQ(test, ib_init_ah_attr_from_path(device, 1, &path, &attr, NULL), 0);
	KUNIT_EXPECT_TRUE(test, attr.ib.dlid == 0x1234 && attr.ib.src_path_bits == 3);
	KUNIT_EXPECT_TRUE(test, attr.sl == 9 && attr.static_rate == IB_RATE_40_GBPS);
	KUNIT_EXPECT_TRUE(test, attr.grh.flow_label == 0xabcde && attr.grh.dgid.raw[0] == 0xd1);
	rdma_destroy_ah_attr(&attr);

	path.hop_limit = 0;
	KUNIT_EXPECT_EQ(test, ib_init_ah_attr_from_path(device, 1, &path, &attr, NULL), 0);
	KUNIT_EXPECT_EQ(test, attr.ah_flags, 0);
	path.rec_type = SA_PATH_REC_TYPE_ROCE_V2;
	EXPECT_REFUSED(test, ib_init_ah_attr_from_path(device, 1, &path, &attr, NULL), -EINVAL,
		       "does not suit");

	sa_unpack_mcmember(wire_member, &member);
	member.port_gid = *gid;
	KUNIT_ASSERT_EQ(test, ib_init_ah_from_mcmember(device, 1, &member, NULL, 0, &attr), 0);
	KUNIT_EXPECT_TRUE(test, attr.ib.dlid == 0xc001 && attr.grh.dgid.raw[0] == 0xff);
	KUNIT_EXPECT_TRUE(test, attr.sl == 9 && attr.grh.hop_limit == 0x40);
	rdma_destroy_ah_attr(&attr);
}

static int member_told(int status, struct ib_sa_multicast *member)
{
	struct outcome *outcome = member->context;

	outcome->calls++;
	outcome->status = status;
	if (outcome->result)
		outcome->member = NULL;
	return outcome->result;
}

static void leave(void *context)
{
	struct outcome *outcome = context;

	if (outcome->member)
		ib_sa_free_multicast(outcome->member);
	outcome->member = NULL;
}

static struct ib_sa_mcmember_rec wish_for(u8 join_state)
{
	struct ib_sa_mcmember_rec group;

	sa_unpack_mcmember(wire_member, &group);
	return (struct ib_sa_mcmember_rec) {
		.mgid = group.mgid,
		.port_gid = group.port_gid,
		.join_state = join_state,
	};
}

static struct outcome *join_with(struct scene *scene, struct ib_sa_mcmember_rec wish,
				 ib_sa_comp_mask fields)
{
	struct outcome *outcome = new_outcome(scene);

	scoped_guard(irq)
		outcome->member = ib_sa_join_multicast(&scene->client, scene->node->device, 1,
						       &wish, JOIN_FIELDS | fields, GFP_ATOMIC,
						       member_told, outcome);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(scene->test, outcome->member);
	KUNIT_ASSERT_EQ(scene->test, kunit_add_action_or_reset(scene->test, leave, outcome), 0);
	fabric_settle(scene->fabric);
	return outcome;
}

static struct outcome *join(struct scene *scene, u8 join_state)
{
	return join_with(scene, wish_for(join_state), 0);
}

/* The latest request is @method for @join_state, and is granted. */
static void grant(struct scene *scene, u8 method, u8 join_state)
{
	KUNIT_EXPECT_EQ(scene->test, request(scene)->mad_hdr.method, method);
	KUNIT_EXPECT_EQ(scene->test, be16_to_cpu(request(scene)->mad_hdr.attr_id), 0x38);
	KUNIT_EXPECT_EQ(scene->test, request(scene)->data[48] & 0xf, join_state);
	answer(scene, 0, wire_member, sizeof(wire_member));
}

static int look_up(struct scene *scene, struct ib_sa_mcmember_rec *rec)
{
	*rec = wish_for(0);
	return ib_sa_get_mcmember_rec(scene->node->device, 1, &rec->mgid, rec);
}

static void members_share_the_port_s_membership(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct outcome *first = join(scene, FULL), *second = join(scene, FULL), *sender;
	struct ib_sa_mcmember_rec rec;

	KUNIT_EXPECT_EQ(test, look_up(scene, &rec), -EADDRNOTAVAIL);
	grant(scene, IB_MGMT_METHOD_SET, FULL);
	KUNIT_EXPECT_TRUE(test, first->status == 0 && second->status == 0);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(second->member->rec.mlid), 0xc001);
	KUNIT_EXPECT_EQ(test, look_up(scene, &rec), 0);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(rec.qkey), 0x11223344);

	sender = join(scene, SEND_ONLY);
	grant(scene, IB_MGMT_METHOD_SET, SEND_ONLY);
	KUNIT_EXPECT_EQ(test, sender->member->rec.join_state, SEND_ONLY);

	leave(first);
	KUNIT_EXPECT_EQ(test, queries(scene), 2);
	leave(second);
	grant(scene, IB_SA_METHOD_DELETE, FULL);
	leave(sender);
	grant(scene, IB_SA_METHOD_DELETE, SEND_ONLY);
	KUNIT_EXPECT_EQ(test, look_up(scene, &rec), -EADDRNOTAVAIL);
	KUNIT_EXPECT_EQ(test, sa_port_find(scene->node->device, 1, "")->groups.num_groups, 0);
}

static void a_later_member_has_to_fit_the_group(struct kunit *test)
{
	ib_sa_comp_mask rate = IB_SA_MCMEMBER_REC_RATE | IB_SA_MCMEMBER_REC_RATE_SELECTOR;
	struct ib_sa_mcmember_rec wish = wish_for(FULL);
	struct scene *scene = test->priv;

	join(scene, FULL);
	grant(scene, IB_MGMT_METHOD_SET, FULL);
	KUNIT_EXPECT_EQ(test, join_with(scene, wish, IB_SA_MCMEMBER_REC_QKEY)->status, -EINVAL);

	/* The group has 10 Gb/s, whose code is below that of 5. */
	wish.rate = IB_RATE_5_GBPS;
	wish.rate_selector = IB_SA_GT;
	KUNIT_EXPECT_EQ(test, join_with(scene, wish, rate)->status, 0);
	wish.rate_selector = IB_SA_LT;
	KUNIT_EXPECT_EQ(test, join_with(scene, wish, rate)->status, -EINVAL);
	KUNIT_EXPECT_EQ(test, queries(scene), 1);
}

static void a_refused_join_leaves_the_next_to_try(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct outcome *first = join(scene, FULL), *second = join(scene, FULL);
	struct ib_sa_mcmember_rec wish = wish_for(0x10);

	first->result = -1;
	answer(scene, 0x0200, wire_member, 0);
	KUNIT_EXPECT_TRUE(test, first->status == -EINVAL && second->status == NOT_YET);
	KUNIT_EXPECT_EQ(test, sa_port_find(scene->node->device, 1, "")->groups.num_members, 1);

	for (int i = 0; i < SA_TRIES; i++)
		fabric_advance(scene->fabric, SA_GROUP_TIMEOUT_MS);
	KUNIT_EXPECT_EQ(test, second->status, -ETIMEDOUT);
	leave(second);
	KUNIT_EXPECT_EQ(test, queries(scene), 2);

	EXPECT_REFUSED(test, ib_sa_join_multicast(&scene->client, scene->node->device, 1, &wish,
						  JOIN_FIELDS, GFP_KERNEL, member_told, NULL),
		       -EINVAL, "join_state 16");
}

static void a_join_that_was_given_up_is_undone(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct outcome *outcome = join(scene, FULL);

	leave(outcome);
	grant(scene, IB_MGMT_METHOD_SET, FULL);
	grant(scene, IB_SA_METHOD_DELETE, FULL);
	KUNIT_EXPECT_EQ(test, outcome->calls, 0);
}

static void the_sa_may_name_a_new_group(struct kunit *test)
{
	struct ib_sa_mcmember_rec wish = { .join_state = FULL };
	struct scene *scene = test->priv;
	struct outcome *maker = join_with(scene, wish, 0);

	grant(scene, IB_MGMT_METHOD_SET, FULL);
	KUNIT_EXPECT_EQ(test, maker->member->rec.mgid.raw[0], 0xff);
	KUNIT_EXPECT_EQ(test, join(scene, FULL)->status, 0);
	KUNIT_EXPECT_EQ(test, join_with(scene, wish, 0)->status, NOT_YET);
}

static void members_hear_when_the_subnet_forgets_them(struct kunit *test)
{
	static const enum ib_event_type events[] = {
		IB_EVENT_CLIENT_REREGISTER, IB_EVENT_LID_CHANGE, IB_EVENT_PORT_ERR,
		IB_EVENT_PKEY_CHANGE
	};
	struct scene *scene = test->priv;
	struct mock_device *mock = scene->node->mock;

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		struct outcome *outcome = join(scene, FULL);

		grant(scene, IB_MGMT_METHOD_SET, FULL);
		mock_event(mock, 2, events[i]);
		mock_event(mock, 1, IB_EVENT_PKEY_CHANGE);
		fabric_settle(scene->fabric);
		KUNIT_EXPECT_EQ(test, outcome->status, 0);

		if (events[i] == IB_EVENT_PKEY_CHANGE)
			swap(mock->ports[1].pkeys[0], mock->ports[1].pkeys[2]);
		mock_event(mock, 1, events[i]);
		fabric_settle(scene->fabric);
		KUNIT_EXPECT_TRUE(test, outcome->status == -ENETRESET && outcome->calls == 2);
		leave(outcome);
		KUNIT_EXPECT_EQ(test, queries(scene), i + 1);
	}
}

static void a_grant_from_before_a_reregister_is_asked_again(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct outcome *outcome = join(scene, FULL);

	mock_event(scene->node->mock, 1, IB_EVENT_CLIENT_REREGISTER);
	grant(scene, IB_MGMT_METHOD_SET, FULL);
	KUNIT_EXPECT_TRUE(test, outcome->status == NOT_YET && queries(scene) == 2);
	grant(scene, IB_MGMT_METHOD_SET, FULL);
	KUNIT_EXPECT_TRUE(test, outcome->status == 0 && outcome->calls == 1);
}

static void a_departing_device_still_leaves_its_groups(struct kunit *test)
{
	struct scene *scene = test->priv;
	struct outcome *outcome = join(scene, FULL);

	grant(scene, IB_MGMT_METHOD_SET, FULL);
	leave(outcome);
	ib_unregister_device(scene->node->device);
	KUNIT_EXPECT_EQ(test, request(scene)->mad_hdr.method, IB_SA_METHOD_DELETE);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_path_record_has_its_fields_in_place),
	KUNIT_CASE(a_member_record_has_its_fields_in_place),
	KUNIT_CASE(a_path_is_asked_of_the_subnet_manager),
	KUNIT_CASE(a_path_query_ends_once_however_it_ends),
	KUNIT_CASE(queries_follow_the_subnet_manager),
	KUNIT_CASE(records_become_addresses),
	KUNIT_CASE(members_share_the_port_s_membership),
	KUNIT_CASE(a_later_member_has_to_fit_the_group),
	KUNIT_CASE(a_refused_join_leaves_the_next_to_try),
	KUNIT_CASE(a_join_that_was_given_up_is_undone),
	KUNIT_CASE(the_sa_may_name_a_new_group),
	KUNIT_CASE(members_hear_when_the_subnet_forgets_them),
	KUNIT_CASE(a_grant_from_before_a_reregister_is_asked_again),
	KUNIT_CASE(a_departing_device_still_leaves_its_groups),
	{}
};

static struct kunit_suite suite = { .name = "mad_sa", .init = make_scene, .test_cases = cases };
kunit_test_suite(suite);
