/* SPDX-License-Identifier: GPL-2.0 */
/* An agent on a node's first port that remembers what its handlers saw. */
#ifndef _TESTS_MAD_USER_H
#define _TESTS_MAD_USER_H

#include "tests/kunit/mad/fabric.h"

#define USER_CLASS	0x09
#define USER_RMPP_CLASS	IB_MGMT_CLASS_SUBN_ADM
/* No node has it, so only the log sees what is sent there. */
#define ABSENT_LID	0x77
/* Longer than any test takes, so that only fabric_advance() makes it run out. */
#define LONG_MS		1000000

struct mad_user {
	struct kunit *test;
	struct fabric_node *node;
	struct ib_mad_agent *agent;
	u32 last_tid;

	int received;
	struct ib_mad_recv_wc *recv;		/* the latest */
	struct ib_mad_send_buf *request;	/* that it answered */

	int ended;
	int failed;
	enum ib_wc_status status;		/* of the latest send to end */
	int retries;
	int received_by_then;
};

static inline struct ib_mad_reg_req user_service(u8 mgmt_class)
{
	return (struct ib_mad_reg_req) {
		.mgmt_class = mgmt_class,
		.mgmt_class_version = 1,
		.method_mask = { BIT(IB_MGMT_METHOD_GET) | BIT(IB_MGMT_METHOD_SET) },
	};
}

/* Returns an ERR_PTR() if the agent is refused. It is unregistered when the test ends. */
struct mad_user *user_try(struct fabric_node *node, enum ib_qp_type type,
			  struct ib_mad_reg_req *req, u8 rmpp_version, u32 flags);
/* Serves Get and Set of @mgmt_class, with RMPP if the class has it. */
struct mad_user *user_server(struct fabric_node *node, u8 mgmt_class);
struct mad_user *user_client(struct fabric_node *node, u8 mgmt_class);
void user_leave(struct mad_user *user);

/* A Get with a new id, and with RMPP if @rmpp_len is not negative. Its send handler frees it. */
struct ib_mad_send_buf *user_request(struct mad_user *user, u16 dlid, u8 mgmt_class, int rmpp_len);
/* A GetResp to the latest MAD that @user received. */
struct ib_mad_send_buf *user_response(struct mad_user *user, int rmpp_len);
void user_post(struct mad_user *user, struct ib_mad_send_buf *buf, int timeout_ms, int retries);
void user_discard(struct ib_mad_send_buf *buf);

/* A request of ABSENT_LID's, and its response to a logged packet. They last as the test does. */
struct fabric_packet *absent_request(u8 mgmt_class, u8 method);
struct fabric_packet *absent_response(const struct fabric_packet *request);

#endif
