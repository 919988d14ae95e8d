/* SPDX-License-Identifier: GPL-2.0 */
/* One of every object that the first device has, and a connection to ourselves. */
#ifndef FAULTS_OBJECTS_H
#define FAULTS_OBJECTS_H

#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define PAGE			4096UL
#define QUEUE_DEPTH		15
#define QKEY			0x11223344
#define REMOTE_ACCESS		(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
				 IBV_ACCESS_REMOTE_ATOMIC)
#define REGION_ACCESS		(REMOTE_ACCESS | IBV_ACCESS_LOCAL_WRITE)

/* The status with which a program ends. */
enum {
	REFUSED = 1,
	BROKEN = 2,
};

#define must(condition)		must_at(condition, #condition, __FILE__, __LINE__)

static inline void must_at(bool holds, const char *text, const char *file, int line)
{
	if (!holds)
		err(REFUSED, "%s:%d: %s", file, line, text);
}

/* @region is a page, with an unregistered one on either side. */
struct objects {
	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_mw *mw;
	struct ibv_srq *srq;
	struct ibv_ah *ah;
	struct ibv_qp *ud;
	/* These two are connected to each other, and the second uses the SRQ. */
	struct ibv_qp *rc[2];
	unsigned char *region;
};

void objects_make(struct objects *o, int gid_index);
void objects_destroy(struct objects *o);

struct connection {
	struct rdma_event_channel *channel;
	struct rdma_cm_id *listener, *client, *server;
	struct ibv_mr *mr;
};

/* It has carried a message when this returns. */
void connection_make(struct connection *c, const char *address);
void connection_destroy(struct connection *c);

/* Waits for a completion, which must be a success. */
void await_completion(struct ibv_cq *cq);

#endif
