/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of ib_umad share. */
#ifndef _CORE_UMAD_UMAD_H
#define _CORE_UMAD_UMAD_H

#include <linux/cdev.h>
#include <linux/hashtable.h>

#include "core/frontend.h"
#include "core/mad/frontend.h"

/**
 * DOC: Locks and lifetimes of ib_umad
 *
 * An open file keeps its node, and through that its port, allocated, but holds
 * nothing of the device. Removal takes the device away from the port and from
 * each file, and unregisters their agents; the program finds out at its next
 * call. No lock is held while user memory is touched, so a program cannot keep
 * removal waiting.
 *
 * The order of locks is: the port's mutex, a file's mutex, the MAD layer's, a
 * file's spinlock. MAD handlers take only the last.
 */

#define UMAD_MAX_PORTS		8192
#define UMAD_MAX_AGENTS		32	/* of a file */

/* A message is charged its length and this much more. */
#define UMAD_OVERHEAD		512
/* What a file may hold unread before requests from others are dropped, and before all is. */
#define UMAD_MAX_UNSOLICITED	SZ_64M
#define UMAD_MAX_UNREAD		SZ_128M
/* What a file may have posted. */
#define UMAD_MAX_POSTED		SZ_128M

/* umadN or issmN. */
struct umad_node {
	struct device dev;
	struct cdev cdev;
	struct umad_port *port;
};

struct umad_port {
	struct kref kref;		/* one for each node, and one while the device is there */
	u32 num;			/* constant, like the next two */
	struct umad_node *umad;
	struct umad_node *issm;		/* NULL without QP0 */
	unsigned int index;		/* the N in the nodes' names */

	struct mutex mutex;		/* guards the rest */
	struct ib_device *device;	/* NULL once it is removed */
	struct list_head files;
	bool has_sm;			/* issm is open */
	wait_queue_head_t issm_wait;
};

struct umad_agent {
	struct umad_file *file;
	struct ib_mad_agent *agent;	/* NULL while the id is free */
};

struct umad_file {
	struct umad_port *port;		/* constant, like the next */
	struct net *net;		/* the opener's; only its GIDs are used */
	struct list_head node;		/* port's mutex */

	struct mutex mutex;		/* guards down to the spinlock */
	struct ib_device *device;	/* NULL once it is removed; may be peeked at */
	struct umad_agent agents[UMAD_MAX_AGENTS];
	bool has_registered;
	size_t hdr_size;		/* may be peeked at: constant once @has_registered */

	spinlock_t lock;		/* guards the rest; never taken in an interrupt */
	struct list_head unread;
	size_t unread_bytes;
	size_t posted_bytes;
	DECLARE_HASHTABLE(transactions, 6);
	wait_queue_head_t readable;
};

/* Something for the program to read: a message, or word that one of its own has failed. */
struct umad_packet {
	struct list_head node;
	struct hlist_node transaction;	/* while a send awaits an answer */
	struct ib_user_mad_hdr hdr;
	struct ib_mad_hdr mad_hdr;	/* of a send */
	bool response_lost;		/* a send was answered, but the program cannot be told */
	struct ib_mad_recv_wc *recv;	/* NULL for a send */
};

static inline struct umad_port *umad_port_of(const struct inode *inode)
{
	return container_of(inode->i_cdev, struct umad_node, cdev)->port;
}

/* file.c */
extern const struct file_operations umad_fops;
int umad_check_access(struct umad_port *port, const char *verb);
void umad_file_revoke(struct umad_file *file);

/* issm.c */
extern const struct file_operations umad_issm_fops;
void umad_issm_revoke(struct umad_port *port);

/* read.c */
ssize_t umad_read(struct file *filp, char __user *buf, size_t count, loff_t *pos);
__poll_t umad_poll(struct file *filp, struct poll_table_struct *wait);
void umad_received(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
		   struct ib_mad_recv_wc *recv);
bool umad_queue(struct ib_mad_agent *agent, struct umad_packet *packet, size_t limit);
void umad_discard_unread(struct umad_file *file);

/* write.c */
ssize_t umad_write(struct file *filp, const char __user *buf, size_t count, loff_t *pos);
void umad_transaction_over(struct umad_file *file, struct ib_mad_send_buf *buf);
void umad_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc);

#endif
