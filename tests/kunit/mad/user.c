// SPDX-License-Identifier: GPL-2.0
#include <kunit/test-bug.h>

#include "tests/kunit/mad/user.h"

void user_discard(struct ib_mad_send_buf *buf)
{
	rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buf);
}

static void user_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct mad_user *user = agent->context;

	user->ended++;
	user->failed += wc->status != IB_WC_SUCCESS;
	user->status = wc->status;
	user->retries = wc->send_buf->retries;
	user->received_by_then = user->received;
	user_discard(wc->send_buf);
}

static void user_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
			  struct ib_mad_recv_wc *recv)
{
	struct mad_user *user = agent->context;

	if (user->recv)
		ib_free_recv_mad(user->recv);
	user->received++;
	user->recv = recv;
	user->request = request;
}

static void user_unregister(void *context)
{
	struct mad_user *user = context;

	ib_unregister_mad_agent(user->agent);
	if (user->recv)
		ib_free_recv_mad(user->recv);
}

void user_leave(struct mad_user *user)
{
	kunit_release_action(user->test, user_unregister, user);
}

struct mad_user *user_try(struct fabric_node *node, enum ib_qp_type type,
			  struct ib_mad_reg_req *req, u8 rmpp_version, u32 flags)
{
	struct kunit *test = node->fabric->test;
	struct mad_user *user = kunit_kzalloc(test, sizeof(*user), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, user);
	user->test = test;
	user->node = node;
	user->agent = ib_register_mad_agent(node->device, rdma_start_port(node->device), type, req,
					    rmpp_version, user_sent, user_received, user, flags);
	if (IS_ERR(user->agent))
		return ERR_CAST(user->agent);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, user_unregister, user), 0);
	return user;
}

static struct mad_user *user_of(struct fabric_node *node, u8 class, struct ib_mad_reg_req *req)
{
	enum ib_qp_type type = mad_class_is_smp(class) ? IB_QPT_SMI : IB_QPT_GSI;
	struct mad_user *user = user_try(node, type, req, ib_is_mad_class_rmpp(class), 0);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(node->fabric->test, user);
	return user;
}

struct mad_user *user_server(struct fabric_node *node, u8 mgmt_class)
{
	struct ib_mad_reg_req req = user_service(mgmt_class);

	return user_of(node, mgmt_class, &req);
}

struct mad_user *user_client(struct fabric_node *node, u8 mgmt_class)
{
	return user_of(node, mgmt_class, NULL);
}

static struct ib_mad_send_buf *user_message(struct mad_user *user, u16 dlid, u8 class, int rmpp_len)
{
	struct rdma_ah_attr attr = {
		.type = RDMA_AH_ATTR_TYPE_IB,
		.port_num = user->agent->port_num,
		.ib.dlid = dlid,
	};
	struct ib_mad_send_buf *buf;

	buf = ib_create_send_mad(user->agent, user->agent->qp->qp_num, 0, rmpp_len >= 0,
				 ib_get_mad_data_offset(class), max(rmpp_len, 0), GFP_KERNEL,
				 IB_MGMT_BASE_VERSION);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(user->test, buf);
	buf->ah = rdma_create_ah(user->agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(user->test, buf->ah);
	return buf;
}

struct ib_mad_send_buf *user_request(struct mad_user *user, u16 dlid, u8 mgmt_class, int rmpp_len)
{
	struct ib_mad_send_buf *buf = user_message(user, dlid, mgmt_class, rmpp_len);
	struct ib_mad_hdr *hdr = buf->mad;

	*hdr = absent_request(mgmt_class, IB_MGMT_METHOD_GET)->mad.mad_hdr;
	hdr->tid = cpu_to_be64((u64)user->agent->hi_tid << 32 | ++user->last_tid);
	return buf;
}

struct ib_mad_send_buf *user_response(struct mad_user *user, int rmpp_len)
{
	struct ib_mad_send_buf *buf;
	struct ib_mad *request;

	KUNIT_ASSERT_NOT_NULL(user->test, user->recv);
	request = user->recv->recv_buf.mad;
	buf = user_message(user, user->recv->wc->slid, request->mad_hdr.mgmt_class, rmpp_len);
	memcpy(buf->mad, request, rmpp_len < 0 ? sizeof(*request) : sizeof(request->mad_hdr));
	((struct ib_mad_hdr *)buf->mad)->method = IB_MGMT_METHOD_GET_RESP;
	return buf;
}

void user_post(struct mad_user *user, struct ib_mad_send_buf *buf, int timeout_ms, int retries)
{
	buf->timeout_ms = timeout_ms;
	buf->retries = retries;
	KUNIT_ASSERT_EQ(user->test, ib_post_send_mad(buf, NULL), 0);
	fabric_settle(user->node->fabric);
}

struct fabric_packet *absent_request(u8 mgmt_class, u8 method)
{
	struct kunit *test = kunit_get_current_test();
	struct fabric_packet *request = kunit_kzalloc(test, sizeof(*request), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, request);
	request->mad.mad_hdr = (struct ib_mad_hdr) {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = mgmt_class,
		.class_version = 1,
		.method = method,
		.tid = cpu_to_be64(0x1122334455667788),
	};
	request->qpn = !mad_class_is_smp(mgmt_class);
	request->wc.src_qp = request->qpn;
	request->wc.slid = ABSENT_LID;
	return request;
}

struct fabric_packet *absent_response(const struct fabric_packet *request)
{
	struct fabric_packet *response = absent_request(request->mad.mad_hdr.mgmt_class, 0);

	response->mad = request->mad;
	response->mad.mad_hdr.method |= IB_MGMT_METHOD_RESP;
	return response;
}
