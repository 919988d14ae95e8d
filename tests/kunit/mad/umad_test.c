// SPDX-License-Identifier: GPL-2.0
/* What of ib_umad the system tests cannot reach: issm, and messages that it drops. */
#include "core/device.h"
#include "core/umad/umad.h"
#include "tests/kunit/mad/user.h"
#include "tests/kunit/mock/reasons.h"

struct opener {
	struct inode inode;
	struct file file;
	struct work_struct work;
	int result;
};

struct scene {
	struct fabric_node *node;
	struct device *issm;
	struct opener first, second;
};

KUNIT_DEFINE_ACTION_WRAPPER(put_node, put_device, struct device *);

static void open_issm(struct work_struct *work)
{
	struct opener *opener = container_of(work, struct opener, work);

	opener->result = umad_issm_fops.open(&opener->inode, &opener->file);
}

static int make_scene(struct kunit *test)
{
	struct scene *scene = kunit_kzalloc(test, sizeof(*scene), GFP_KERNEL);
	struct ib_client_nl_info info = { .port = 2 };

	KUNIT_ASSERT_NOT_NULL(test, scene);
	scene->node = fabric_adapter(fabric_create(test));
	KUNIT_ASSERT_EQ(test, ib_client_get_nl_info(scene->node->device, "issm", &info), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_node, info.cdev), 0);
	scene->issm = info.cdev;
	scene->first.inode.i_cdev = &container_of(info.cdev, struct umad_node, dev)->cdev;
	scene->second.inode.i_cdev = scene->first.inode.i_cdev;
	INIT_WORK(&scene->second.work, open_issm);
	test->priv = scene;
	return reasons_capture(test);
}

static int open(struct opener *opener)
{
	open_issm(&opener->work);
	return opener->result;
}

static void release(struct opener *opener)
{
	umad_issm_fops.release(&opener->inode, &opener->file);
}

static bool says_sm(struct scene *scene)
{
	return scene->node->mock->ports[2].attr.port_cap_flags & IB_PORT_SM;
}

static void start_waiting(struct scene *scene)
{
	schedule_work(&scene->second.work);
	while (!wq_has_sleeper(&umad_port_of(&scene->second.inode)->issm_wait) &&
	       work_busy(&scene->second.work))
		msleep(20);
}

static void the_node_has_linux_s_name_and_number(struct kunit *test)
{
	struct scene *scene = test->priv;

	KUNIT_EXPECT_STREQ(test, dev_name(scene->issm), "issm1");
	KUNIT_EXPECT_EQ(test, scene->issm->devt, MKDEV(231, 65));
}

static void one_manager_at_a_time_holds_the_port(struct kunit *test)
{
	struct scene *scene = test->priv;

	scene->node->mock->failing_verb = "modify_port";
	KUNIT_EXPECT_EQ(test, open(&scene->first), -EIO);
	scene->node->mock->failing_verb = NULL;
	KUNIT_ASSERT_EQ(test, open(&scene->first), 0);
	KUNIT_EXPECT_TRUE(test, says_sm(scene));

	scene->second.file.f_flags = O_NONBLOCK;
	EXPECT_REFUSED(test, open(&scene->second), -EAGAIN, "another subnet manager");
	scene->second.file.f_flags = 0;
	start_waiting(scene);
	KUNIT_EXPECT_EQ(test, scene->second.result, -EAGAIN);

	release(&scene->first);
	flush_work(&scene->second.work);
	KUNIT_EXPECT_EQ(test, scene->second.result, 0);
	KUNIT_EXPECT_TRUE(test, says_sm(scene));
	release(&scene->second);
	KUNIT_EXPECT_FALSE(test, says_sm(scene));
}

static void removal_waits_for_no_manager(struct kunit *test)
{
	struct scene *scene = test->priv;

	KUNIT_ASSERT_EQ(test, open(&scene->first), 0);
	start_waiting(scene);
	ib_unregister_device(scene->node->device);
	flush_work(&scene->second.work);
	KUNIT_EXPECT_EQ(test, scene->second.result, -ENXIO);
	KUNIT_EXPECT_FALSE(test, says_sm(scene));
	release(&scene->first);
}

static void close_umad(void *context)
{
	struct opener *opener = context;

	umad_fops.release(&opener->inode, &opener->file);
}

/* Port 1's umad, with agent 0 serving USER_CLASS. */
static struct umad_file *open_umad(struct kunit *test)
{
	struct ib_mad_reg_req req = user_service(USER_CLASS);
	struct ib_client_nl_info info = { .port = 1 };
	struct scene *scene = test->priv;
	struct opener *opener = &scene->first;
	struct ib_mad_agent *agent;
	struct umad_file *file;

	KUNIT_ASSERT_EQ(test, ib_client_get_nl_info(scene->node->device, "umad", &info), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_node, info.cdev), 0);
	opener->inode.i_cdev = &container_of(info.cdev, struct umad_node, dev)->cdev;
	KUNIT_ASSERT_EQ(test, umad_fops.open(&opener->inode, &opener->file), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_umad, opener), 0);

	file = opener->file.private_data;
	agent = ib_register_mad_agent(scene->node->device, 1, IB_QPT_GSI, &req, 0, umad_sent,
				      umad_received, &file->agents[0], 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, agent);
	file->agents[0].agent = agent;
	return file;
}

static void unread_requests_have_a_limit(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct umad_file *file = open_umad(test);
	struct scene *scene = test->priv;

	/* As if all but two had arrived already. */
	file->unread_bytes = UMAD_MAX_UNSOLICITED - 2 * (IB_MGMT_MAD_SIZE + UMAD_OVERHEAD);
	for (int i = 0; i < 5; i++)
		fabric_inject(scene->node, 1, request);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&file->unread), 2);
	KUNIT_EXPECT_EQ(test, fabric_counter(scene->node, MAD_NO_RESOURCES), 3);
}

static void a_program_hears_of_a_response_that_was_dropped(struct kunit *test)
{
	struct umad_file *file = open_umad(test);
	struct scene *scene = test->priv;
	struct mad_user user = { test, scene->node, file->agents[0].agent };
	struct ib_mad_send_buf *buf = user_request(&user, ABSENT_LID, USER_CLASS, -1);
	struct umad_packet *packet = kzalloc(sizeof(*packet), GFP_KERNEL);
	struct fabric_packet *response;

	KUNIT_ASSERT_NOT_NULL(test, packet);
	buf->context[0] = packet;
	user_post(&user, buf, LONG_MS, 0);

	/* To a GID that the port does not have. */
	response = absent_response(fabric_sent(scene->node->fabric, 0));
	response->wc.wc_flags = IB_WC_GRH;
	response->grh.ibgrh.dgid.raw[0] = 0x20;
	fabric_inject(scene->node, 1, response);
	KUNIT_ASSERT_TRUE(test, list_is_singular(&file->unread));
	KUNIT_EXPECT_EQ(test, packet->hdr.status, ECOMM);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_node_has_linux_s_name_and_number),
	KUNIT_CASE(one_manager_at_a_time_holds_the_port),
	KUNIT_CASE(removal_waits_for_no_manager),
	KUNIT_CASE(unread_requests_have_a_limit),
	KUNIT_CASE(a_program_hears_of_a_response_that_was_dropped),
	{}
};

static struct kunit_suite suite = { .name = "mad_umad", .init = make_scene, .test_cases = cases };
kunit_test_suite(suite);
