/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KERNEL_VERBS_SCRIPT_H
#define KERNEL_VERBS_SCRIPT_H

#include <rdma/ib_verbs.h>

/* The buffer's first half is sent from, and its second is received into. */
#define BUFFER_SIZE	0x8000
#define TARGET		(BUFFER_SIZE / 2)
#define QKEY		0x11223344
#define PATIENCE	(30 * HZ)

#define REMOTE_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* A failure ends the script at once, and leaves the guest to be thrown away. */
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define MADE(object) ({ typeof(object) _made = (object); CHECK(!IS_ERR(_made)); _made; })

struct script {
	struct ib_device *device;
	u32 port;
	bool infiniband;
	struct rdma_ah_attr here;
	struct ib_pd *pd;
	struct ib_cq *send_cq, *receive_cq;
	struct ib_srq *marker;
	u32 steps;
	u8 *buffer;
	u64 dma;
};

struct pair {
	struct script *script;
	const char *group;
	struct ib_qp *sender, *receiver;
};

void check(bool holds, const char *text, const char *file, int line);
void step(struct script *script, const char *group, const char *name);

struct ib_sge piece(const struct script *script, u32 offset, u32 length);
struct ib_wc expect(struct ib_cq *cq, enum ib_wc_status status);
void post_receive(const struct script *script, struct ib_qp *qp, u32 offset);
/* Send the buffer's first @length bytes and wait; an exchange checks their arrival too. */
struct ib_wc post(const struct pair *pair, struct ib_send_wr *wr, u32 length);
struct ib_wc exchange(const struct pair *pair, struct ib_send_wr *wr, u32 length);

/* These are steps. The receiver takes @attr's SRQ, and the sender its flags. */
struct pair open_pair(struct script *script, const char *group, struct ib_qp_init_attr attr);
void close_pair(const struct pair *pair);
void run_sends(const struct pair *pair, struct ib_send_wr *wr);

void run_connections(struct script *script);
void run_datagrams(struct script *script);
void run_mads(struct script *script);

#endif
