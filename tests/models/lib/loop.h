/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The event loop. A model has one thread, so nothing is locked; every callback
 * of this library comes from the loop, never from within a call of the model's.
 */
#ifndef MODEL_LOOP_H
#define MODEL_LOOP_H

#include <poll.h>
#include <sys/queue.h>

#include "base.h"

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

/* Nanoseconds on the monotonic clock. */
u64 now(void);

/*
 * Zero a timer and set @fire. Stop it before freeing it, unless it has just
 * fired. A delay of 0 defers work until the loop has served its descriptors,
 * which is how a long job gives way.
 */
struct timer {
	void (*fire)(struct timer *timer);
	/* private */
	u64 due;
	bool pending;

	TAILQ_ENTRY(timer) link;
};

/* Starting a pending timer moves it. */
void timer_start(struct timer *timer, u64 delay_ns);
void timer_stop(struct timer *timer);

static inline bool timer_pending(const struct timer *timer)
{
	return timer->pending;
}

/* Set @fd and @ready, which is given the POLL* bits that hold. */
struct watch {
	int fd;
	void (*ready)(struct watch *watch, u32 events);
	/* private */
	u32 events;
};

/* Chooses the POLL* bits to wait for; with none, the watch may be freed. */
void watch_set(struct watch *watch, u32 events);

void loop_run(void);
void loop_quit(void);

#endif
