/* SPDX-License-Identifier: GPL-2.0 */
/* One end of a test between two processes, which keep in step over TCP. Any failure exits. */
#ifndef RXE_PEER_H
#define RXE_PEER_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

#define QUEUE_DEPTH	64
#define QKEY		0x11223344
#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_ATOMIC)

#define require(condition) require_at(condition, #condition, __FILE__, __LINE__)

static inline void require_at(bool holds, const char *text, const char *file, int line)
{
	if (!holds)
		err(1, "%s:%d: %s does not hold; the last errno", file, line, text);
}

struct endpoint {
	union ibv_gid gid;
	uint64_t va;
	uint32_t rkey;
	uint32_t qpn;
	uint32_t lid;
};

struct peer {
	bool client;
	int socket;
	int port;
	int gid_index;
	int timeout;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq, *recv_cq;
	/* These three are optional, and set before peer_connect(). */
	struct ibv_srq *srq;
	uint32_t create_flags;
	uint32_t send_psn_skew;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t *memory;
	struct endpoint local, remote;
};

struct scenario {
	const char *name;
	void (*run)(struct peer *peer, char *argument);
};

/*
 * A program's main(), given a table that ends with an empty entry. It takes
 * -d DEVICE -g GID-INDEX [-i PORT] [-t TIMEOUT] SCENARIO ARGUMENT [SERVER]
 * and without SERVER waits for the client.
 */
int peer_main(const struct scenario *scenario, int argc, char **argv);

/* Makes a QP, and a region of @size bytes, and connects them to the other end's. */
void peer_connect(struct peer *peer, enum ibv_qp_type type, size_t size);
/* Connects the QP again, from RESET. */
void peer_make_ready(struct peer *peer);
/* Returns the other end's value, once that has got here too. */
uint64_t peer_swap(struct peer *peer, uint64_t value);

/* Both fill in the scatter list, in two pieces. A send is signalled. */
void peer_post(struct peer *peer, struct ibv_send_wr wr, size_t offset, size_t length);
void peer_post_receive(struct peer *peer, size_t offset, size_t length);
struct ibv_wc peer_expect(struct ibv_cq *cq, enum ibv_wc_status status);

void pattern_fill(uint8_t *data, size_t length, uint32_t seed);
void pattern_check(const uint8_t *data, size_t length, uint32_t seed);

#endif
