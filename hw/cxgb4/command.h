/* SPDX-License-Identifier: GPL-2.0 */
/* Sending the adapter a message, and waiting for its answer. */
#ifndef _CXGB4_COMMAND_H
#define _CXGB4_COMMAND_H

#include <linux/random.h>

#include "rnic.h"

/*
 * The firmware returns a request's cookie with its answer. That of a connection has this bit, and
 * the connection's id in its lower half. The adapter's answer about a listener gets one made up.
 */
#define COOKIE_OF_CONNECTION	BIT_ULL(63)
#define COOKIE_OF_LISTENER	BIT_ULL(62)

/* The adapter reuses its ids at once, and an answer can outlast the connection that asked. */
static inline u64 rnic_cookie_for_connection(u32 tid)
{
	return COOKIE_OF_CONNECTION | (u64)(get_random_u32() >> 2) << 32 | tid;
}

/* Somebody who waits for an answer. Under the adapter's commands_lock. */
struct rnic_command {
	struct list_head node;
	u64 cookie;
	int status;
	struct completion answered;
};

/* An empty message with room for @len bytes. It is small, and ending things must not fail. */
struct sk_buff *rnic_message(size_t len);

/* Both take @skb, and drop it if the adapter is dead. The first needs its lock. */
void rnic_send_locked(struct rnic *rnic, struct sk_buff *skb);
void rnic_send_control(struct rnic *rnic, struct sk_buff *skb);

/* With @cookie 0, it gets a new one. rnic_command_wait() or rnic_command_cancel() must follow. */
void rnic_command_expect(struct rnic *rnic, struct rnic_command *command, u64 cookie);
int rnic_command_wait(struct rnic *rnic, struct rnic_command *command);
void rnic_command_cancel(struct rnic *rnic, struct rnic_command *command);

/* Any context. With @cookie 0, every command gets that answer. */
void rnic_command_answer(struct rnic *rnic, u64 cookie, int status);

/* Has the firmware set up or reset @count queues. Gives a reason under @verb. */
int rnic_configure_queues(struct rnic *rnic, const char *verb, const struct fw_ri_res *queues,
			  unsigned int count);

/* Writes to the adapter's memory at @address, a multiple of 32. Over 128 bytes need kmalloc(). */
int rnic_write_memory(struct rnic *rnic, const char *verb, u32 address, void *data, size_t len);

#endif
