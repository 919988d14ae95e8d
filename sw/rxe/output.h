/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_OUTPUT_H
#define _RXE_OUTPUT_H

#include "ah.h"
#include "wire.h"

/**
 * struct rxe_output - a QP's way out; under the QP's lock
 * @looped: its packets to addresses of ours, on their way to rxe_output_loop()
 * @route: the route that it used last, or NULL
 * @route_path: what that was for
 * @route_ifindex: and from which interface
 * @route_cookie: tells whether an IPv6 route is still good
 * @trouble: why its last packet did not leave the host, or NULL
 */
struct rxe_output {
	struct sk_buff_head looped;
	struct dst_entry *route;
	struct rxe_path route_path;
	int route_ifindex;
	u32 route_cookie;
	const char *trouble;
};

/* A packet's data starts @offset into @data or, without that, into the scatter list. */
struct rxe_payload {
	const u8 *data;
	const struct ib_sge *sge;
	unsigned int num_sge;
	u32 offset;
	int access;
};

int rxe_output_init(struct rxe_qp *qp);
void rxe_output_destroy(struct rxe_qp *qp);
void rxe_output_drop_route(struct rxe_qp *qp);

bool rxe_output_has_room(struct rxe_qp *qp);
int rxe_output(struct rxe_qp *qp, const struct rxe_path *path, struct rxe_header *h,
	       const struct rxe_payload *payload);
int rxe_output_lose(struct rxe_qp *qp, enum rxe_counter counter, const char *why);
int rxe_output_later(struct rxe_qp *qp, const char *why);
void rxe_output_loop(struct rxe_device *rxe, struct sk_buff_head *packets);

#endif
