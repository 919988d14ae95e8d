/* SPDX-License-Identifier: GPL-2.0 */
/* One rdma_cm connection at a time, which prints every event and failed completion. */
#ifndef CONNECTION_H
#define CONNECTION_H

#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>

#include "consumer/protocol.h"

#define SEND_DEPTH	32
#define RECEIVE_DEPTH	8
#define MAX_SPANS	4
#define MAX_INLINE	64

/* The same in every run, so that traces can be compared. */
struct memory {
	char window[WINDOW_SIZE];
	char inbox[RECEIVE_DEPTH][MESSAGE_SIZE];
	char outbox[MESSAGE_SIZE];
};

struct connection {
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *completions;
	struct ibv_cq *cq;
	struct ibv_mr *window, *boxes;
	bool ended;
	int flushed;
};

extern struct memory *memory;
extern struct rdma_event_channel *channel;
extern bool device_removed;

#define must(succeeded) \
	do { \
		if (!(succeeded)) \
			err(1, "%s:%d", __FILE__, __LINE__); \
	} while (0)

void open_channel(void);

/* Takes one event of the connection manager, and returns its type and ID. */
enum rdma_cm_event_type take_event(struct rdma_cm_id **id);

/* Makes the QP and all that it needs for connection->id, and posts the receives. */
void connection_equip(struct connection *connection);
void connection_free(struct connection *connection);
void post_receive(struct connection *connection, int slot);

/* Waits for a successful completion. False once the connection has ended. */
bool next_completion(struct connection *connection, struct ibv_wc *wc);

/* exercise.c */
void exercise(struct connection *connection);
void stream(struct connection *connection);

#endif
