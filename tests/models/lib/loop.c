// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <time.h>

#include "loop.h"

#define MAX_WATCHES 64

/* In the order in which they are due. */
static TAILQ_HEAD(timer_list, timer) timers = TAILQ_HEAD_INITIALIZER(timers);

/* A watch keeps its slot, so that callbacks can add and remove others. */
static struct watch *watches[MAX_WATCHES];
static struct pollfd polled[MAX_WATCHES];
static unsigned int slots_used;
static bool quitting;

u64 now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

void timer_start(struct timer *timer, u64 delay_ns)
{
	struct timer *before;

	timer_stop(timer);
	timer->due = now() + delay_ns;
	timer->pending = true;
	before = TAILQ_LAST(&timers, timer_list);
	while (before && before->due > timer->due)
		before = TAILQ_PREV(before, timer_list, link);
	if (before)
		TAILQ_INSERT_AFTER(&timers, before, timer, link);
	else
		TAILQ_INSERT_HEAD(&timers, timer, link);
}

void timer_stop(struct timer *timer)
{
	if (timer->pending)
		TAILQ_REMOVE(&timers, timer, link);
	timer->pending = false;
}

static unsigned int slot_of(const struct watch *watch)
{
	unsigned int slot = 0;

	while (slot < slots_used && watches[slot] != watch)
		slot++;
	return slot;
}

void watch_set(struct watch *watch, u32 events)
{
	unsigned int slot;

	if (events == watch->events)
		return;
	slot = slot_of(watch->events ? watch : NULL);
	if (slot == MAX_WATCHES)
		die("more than %d descriptors to watch", MAX_WATCHES);
	slots_used = max(slots_used, slot + 1);
	watch->events = events;
	watches[slot] = events ? watch : NULL;
	polled[slot] = (struct pollfd){ .fd = events ? watch->fd : -1, .events = events };
}

static void serve_descriptors(void)
{
	struct timer *next = TAILQ_FIRST(&timers);
	u64 start = now(), wait = next && next->due > start ? next->due - start : 0;
	struct timespec timeout = { wait / NSEC_PER_SEC, wait % NSEC_PER_SEC };

	if (ppoll(polled, slots_used, next ? &timeout : NULL, NULL) < 0) {
		if (errno != EINTR)
			die("poll: %m");
		return;
	}
	for (unsigned int slot = 0; slot < slots_used; slot++)
		if (polled[slot].revents)
			watches[slot]->ready(watches[slot], polled[slot].revents);
}

/* A timer that is started meanwhile waits for the next round. */
static void fire_timers(void)
{
	u64 start = now();

	while (!TAILQ_EMPTY(&timers) && TAILQ_FIRST(&timers)->due < start) {
		struct timer *timer = TAILQ_FIRST(&timers);

		timer_stop(timer);
		timer->fire(timer);
	}
}

void loop_run(void)
{
	while (!quitting) {
		serve_descriptors();
		fire_timers();
	}
}

void loop_quit(void)
{
	quitting = true;
}
