/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The scatter/gather engine: the rings in the guest's memory, and their doorbells.
 * Egress queues carry work requests or free buffers to the adapter. Ingress queues
 * carry messages or completions back. The two kinds are numbered apart.
 */
#ifndef T5_SGE_H
#define T5_SGE_H

#include "t5.h"

#define SGE_BAR_SIZE	0x200000
#define DESCRIPTOR_SIZE	SGE_EQ_IDXSIZE

/* A work request as fetched. The eighth byte of each gives its size in units of 16. */
struct request {
	union {
		u8 bytes[SGE_MAX_WR_LEN];
		struct work_request_hdr header;
	};
	size_t size;
};

enum egress_kind {
	EGRESS_NONE,
	EGRESS_FREE_LIST,
	EGRESS_ETHERNET,
	EGRESS_CONTROL,
	EGRESS_OFFLOAD,
	EGRESS_SEND,
	EGRESS_RECEIVE,
};

struct egress {
	enum egress_kind kind;
	u64 address;
	u32 size;		/* in descriptors, without the status page */
	u32 next, waiting;
	u8 progress_mode;	/* SGE_HOSTFCMODE_*: how the driver learns of @next */
	u32 iq;			/* where progress goes; the CQ of a send or receive queue */
	u32 reply_iq;		/* of a control queue */
	u8 buffers_taken;	/* from a free list's current descriptor */

	void (*rung)(struct egress *queue);	/* optional */
	void *owner;

	u8 pushed[DESCRIPTOR_SIZE];		/* by a write-combining doorbell */
	u64 pushed_bytes;
};

STAILQ_HEAD(backlog, ingress_message);

struct ingress {
	bool live, stopped;
	u64 address;
	u32 size, entry_size;	/* @size lacks the status entry */
	u32 produced, consumed;
	bool generation;
	struct egress *free_list;

	bool armed, solicited_only;
	bool level_triggered;	/* arming interrupts at once if entries are unread */
	bool forwards;		/* @target is an ingress queue, not a vector */
	u32 target;

	unsigned int users;	/* the QPs of a CQ */
	struct backlog backlog;
	unsigned int backlog_size;
};

void sge_start(void);
void sge_reset(void);

/* After a fatal error: no ring is read or written until the next reset. */
void sge_halt(void);

/* The next doorbell of a send queue will be lost, and reported as such. */
void sge_drop_doorbell(void);

u64 sge_bar_read(u32 offset, unsigned int size);
void sge_bar_write(u32 offset, unsigned int size, u64 value);

/* The two registers of a queue. The queue number in @value counts from @first_qid. */
void sge_doorbell(u32 first_qid, u32 value);
void sge_go_to_sleep(u32 first_qid, u32 value);

/* NULL if there is no such queue. */
struct egress *egress_find(u32 qid);
struct ingress *ingress_find(u32 qid);

u32 egress_id(const struct egress *queue);
u32 ingress_id(const struct ingress *queue);

/* A number that the firmware may give out, or 0. */
u32 egress_unused_id(void);
u32 ingress_unused_id(void);

/*
 * @entries includes the status page, and the other words are laid out alike in
 * every command that makes a queue. NULL after a violation.
 */
struct egress *egress_create(u32 qid, enum egress_kind kind, u64 address, u32 entries);
struct ingress *ingress_create(u32 qid, u64 address, u32 entries, u32 interrupt_word,
			       u16 entry_word);
void ingress_attach_free_list(struct ingress *queue, struct egress *list);
void egress_destroy(struct egress *queue);
void ingress_destroy(struct ingress *queue);

/* Reads the next work request, if all of it has been announced; egress_pop() consumes it. */
bool egress_peek(struct egress *queue, struct request *request);
void egress_pop(struct egress *queue, const struct request *request);
void egress_report_progress(struct egress *queue);

/* Reads what a ULP_TX_SC_DSGL list points to. Returns its size, or -1 after a violation. */
ssize_t sge_gather(const void *list, size_t list_size, u8 *to, size_t room);

/*
 * Sends the driver a CPL message, which waits while the queue has no room. With a
 * @payload, that goes into the free list, and the entry carries @cpl.
 */
void ingress_send(u32 qid, const void *cpl, size_t size, const void *payload, size_t payload_size);

/* @cqe lacks the last eight bytes. An @urgent one wakes a CQ armed for solicited events. */
void ingress_complete(struct ingress *cq, const void *cqe, size_t size, bool urgent);

#endif
