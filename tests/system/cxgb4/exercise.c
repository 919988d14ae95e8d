// SPDX-License-Identifier: GPL-2.0
/* Every work request that a process can post, against `endpoint serve`, with the data checked. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "connection.h"

#define HALF (WINDOW_SIZE / 2)

#define expect(holds) \
	do { \
		if (!(holds)) \
			errx(1, "%s:%d: not as expected", __FILE__, __LINE__); \
	} while (0)

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge spans[MAX_SPANS];
};

static struct connection *peer;
static struct note remote;

static void fill(char *to, size_t size)
{
	static uint32_t state = 1;

	while (size--) {
		state = state * 1103515245 + 12345;
		*to++ = state >> 16;
	}
}

/* Cuts @size bytes into @count spans. Writes and reads use the window at both ends. */
static void prepare(struct request *request, enum ibv_wr_opcode opcode, char *at, uint32_t size,
		    int count, unsigned int flags)
{
	uint32_t key = opcode == IBV_WR_SEND ? peer->boxes->lkey : peer->window->lkey;

	request->wr = (struct ibv_send_wr){
		.wr_id = opcode,
		.sg_list = request->spans,
		.num_sge = count,
		.opcode = opcode,
		.send_flags = flags,
		.wr.rdma = { remote.address + (at - memory->window) % HALF, remote.stag },
	};
	for (int i = 0; i < count; i++) {
		uint32_t piece = size / (count - i);

		request->spans[i] = (struct ibv_sge){ (uintptr_t)at, piece, key };
		at += piece;
		size -= piece;
	}
}

static bool post(struct request *request)
{
	struct ibv_send_wr *bad;

	return !ibv_post_send(peer->id->qp, &request->wr, &bad);
}

/* Waits for the completions of @sends requests, and for an echo if @echo is not NULL. */
static void finish(int sends, void *echo, uint32_t size)
{
	struct ibv_wc wc;

	while (sends || echo) {
		expect(next_completion(peer, &wc));
		if (wc.opcode != IBV_WC_RECV) {
			expect(sends--);
			expect(wc.opcode == (wc.wr_id == IBV_WR_SEND ? IBV_WC_SEND :
					     wc.wr_id == IBV_WR_RDMA_READ ? IBV_WC_RDMA_READ :
									    IBV_WC_RDMA_WRITE));
			continue;
		}
		expect(echo && wc.byte_len == size);
		memcpy(echo, memory->inbox[wc.wr_id], size);
		echo = NULL;
		post_receive(peer, wc.wr_id);
	}
}

static void find_window(struct connection *connection)
{
	struct request request;

	peer = connection;
	*(struct note *)memory->outbox = (struct note){ .kind = NOTE_WHERE };
	prepare(&request, IBV_WR_SEND, memory->outbox, sizeof(remote), 1, IBV_SEND_SIGNALED);
	expect(post(&request));
	finish(1, &remote, sizeof(remote));
}

static void echo(uint32_t size, int count, unsigned int flags)
{
	static char back[MESSAGE_SIZE];
	struct request request;

	fill(memory->outbox, size);
	prepare(&request, IBV_WR_SEND, memory->outbox, size, count, flags);
	expect(post(&request));
	finish(!!(flags & IBV_SEND_SIGNALED), back, size);
	expect(!memcmp(back, memory->outbox, size));
}

/* What is written from the first half of our window is read back into the second. */
static void read_back(uint32_t offset, uint32_t size)
{
	struct request request;

	memset(memory->window + HALF + offset, 0, size);
	prepare(&request, IBV_WR_RDMA_READ, memory->window + HALF + offset, size, 1,
		IBV_SEND_SIGNALED);
	expect(post(&request));
	finish(1, NULL, 0);
	expect(!memcmp(memory->window + offset, memory->window + HALF + offset, size));
}

static void write_and_read(uint32_t offset, uint32_t size, int count, unsigned int flags)
{
	struct request request;

	fill(memory->window + offset, size);
	prepare(&request, IBV_WR_RDMA_WRITE, memory->window + offset, size, count, flags);
	expect(post(&request));
	finish(!!(flags & IBV_SEND_SIGNALED), NULL, 0);
	read_back(offset, size);
}

/* The library makes one request of such a pair, if the firmware takes that. */
static void write_then_short_send(unsigned int flags)
{
	struct request write, send;
	char back[16];

	fill(memory->window, 5000);
	fill(memory->outbox, sizeof(back));
	prepare(&write, IBV_WR_RDMA_WRITE, memory->window, 5000, 2, IBV_SEND_SIGNALED);
	prepare(&send, IBV_WR_SEND, memory->outbox, sizeof(back), 1, IBV_SEND_SIGNALED | flags);
	write.wr.next = &send.wr;
	expect(post(&write));
	finish(2, back, sizeof(back));
	expect(!memcmp(back, memory->outbox, sizeof(back)));
	read_back(0, 5000);
}

/* More reads than may be outstanding, then a send that must wait for the last of them. */
static void reads_then_fence(void)
{
	struct request requests[3 * READ_DEPTH + 1];
	int reads = 3 * READ_DEPTH, size = 4000;
	char back[100];
	char *sink = memory->window + HALF;

	memset(sink, 0, reads * size);
	for (int i = 0; i < reads; i++) {
		prepare(&requests[i], IBV_WR_RDMA_READ, sink + i * size, size, 1,
			i % 2 ? IBV_SEND_SIGNALED : 0);
		requests[i].wr.next = &requests[i + 1].wr;
	}
	prepare(&requests[reads], IBV_WR_SEND, sink + reads * size - sizeof(back), sizeof(back), 1,
		IBV_SEND_SIGNALED | IBV_SEND_FENCE);
	requests[reads].spans[0].lkey = peer->window->lkey;
	expect(post(requests));
	finish(reads / 2 + 1, back, sizeof(back));
	expect(!memcmp(memory->window, sink, reads * size));
	expect(!memcmp(back, memory->window + reads * size - sizeof(back), sizeof(back)));
}

void exercise(struct connection *connection)
{
	find_window(connection);
	echo(0, 0, IBV_SEND_SIGNALED);
	echo(1, 1, 0);
	echo(MAX_INLINE, 3, IBV_SEND_SIGNALED | IBV_SEND_INLINE);
	echo(1001, 1, IBV_SEND_SIGNALED | (getenv("SOLICIT") ? IBV_SEND_SOLICITED : 0));
	echo(MESSAGE_SIZE, MAX_SPANS, IBV_SEND_SIGNALED);

	write_and_read(4095, 2, 1, 0);
	write_and_read(7, MAX_INLINE, 2, IBV_SEND_SIGNALED | IBV_SEND_INLINE);
	write_and_read(0, HALF, MAX_SPANS, IBV_SEND_SIGNALED);
	read_back(0, 0);
	write_then_short_send(0);
	write_then_short_send(IBV_SEND_INLINE);
	reads_then_fence();

	/* Requests of two descriptors, until they have straddled the end of the ring. */
	for (int i = 0; i < 3 * SEND_DEPTH; i++)
		echo(100 + i, 2, IBV_SEND_SIGNALED);
	printf("exercised\n");
}

void stream(struct connection *connection)
{
	struct request request;
	struct ibv_wc wc;

	find_window(connection);
	prepare(&request, IBV_WR_RDMA_READ, memory->window, 20000, 1, IBV_SEND_SIGNALED);
	for (int round = 0; post(&request) && next_completion(connection, &wc); round++)
		if (round == 10)
			printf("streaming\n");
}
