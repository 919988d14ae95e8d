// SPDX-License-Identifier: GPL-2.0
/*
 * Scripts made from a seed, step by step as they run over TCP. They keep clear
 * of what depends on the size of a buffer or a segment, or on a timer.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <linux/sockios.h>

#include "differential.h"

#define STEPS		30
#define SEGMENT_MAX	1500
#define SEND_MAX	24000		/* from each end, which every buffer holds */

struct side {
	char name;
	struct side *peer;
	int budget;
	bool urgent_unread;		/* SMC-R sends nothing behind that byte for now */
	bool oob_inline;
	bool low_water;
	int shut;			/* bits for reading and writing */
};

static unsigned int state;

static int below(int limit)
{
	return rand_r(&state) % limit;
}

static int any_size(void)
{
	static const int limits[] = { 2, 3, 10, 10, 100, 100, 2000, 9000 };

	return below(limits[below(8)]) + !!below(12);
}

#define one_of(...) ({							\
	static const char * const _choices[] = { __VA_ARGS__ };		\
									\
	_choices[below(sizeof(_choices) / sizeof(*_choices))];		\
})

static bool has_reached_urgent_byte(const struct side *reader)
{
	int fd = end_named(reader->name)->fd, unread, at_mark;

	if (ioctl(fd, SIOCINQ, &unread) || ioctl(fd, SIOCATMARK, &at_mark))
		return true;
	return at_mark ? !reader->oob_inline : !unread;
}

static void send_step(struct script *script, struct side *side)
{
	int len = any_size(), how = below(12);

	if (side->urgent_unread || len > side->budget)
		return;
	side->budget -= len;
	/* Data resets a peer that has shut down wholly, but TCP notes an urgent byte first. */
	if (how < 3 && (side->peer->shut != 3 || len > SEGMENT_MAX)) {
		record_step(script, "%c send %d oob", side->name, len);
		side->urgent_unread = true;
	} else if (how == 3 && len) {
		record_step(script, "%c sendfile %d", side->name, len);
	} else if (how == 4 && len) {
		record_step(script, "+%c send %d more", side->name, len);
		record_step(script, "%c set nodelay 1", side->name);
	} else {
		record_step(script, "%c send %d%s", side->name, len, one_of("", "", " nosignal"));
	}
}

static void receive_step(struct script *script, struct side *side)
{
	int len = any_size(), how = below(12);

	if (end_named(side->name)->busy)
		return;
	if (how == 0 && len && !side->low_water)
		record_step(script, "&%c recv %d all", side->name, len);
	else if (how == 1 && len)
		record_step(script, "%c splice %d", side->name, len);
	else if (how < 4)
		record_step(script, "%c recv %d oob%s", side->name, below(3),
			    one_of("", "", " peek", " trunc"));
	else
		record_step(script, "%c recv %d%s", side->name, how < 7 ? SEND_MAX : len,
			    one_of("", "", "", " peek", " peek", " all", " trunc", " peek all"));
}

static void option_step(struct script *script, struct side *side)
{
	int how = below(7), value = below(2);

	if (end_named(side->name)->busy) {
		record_step(script, "%c interrupt", side->name);
	} else if (how == 0) {
		record_step(script, "%c set oobinline %d", side->name, value);
		side->oob_inline = value;
	} else if (how == 1) {
		record_step(script, "%c set rcvlowat %d", side->name, value ? any_size() : 1);
		side->low_water = value;
	} else if (how == 2) {
		record_step(script, "%c set peekoff %d", side->name, below(6) - 1);
	} else if (how == 3) {
		record_step(script, "%c set inq %d", side->name, value);
	} else {
		record_step(script, "%c %s", side->name,
			    one_of("get error", "get error", "peer", "get peekoff", "connect"));
	}
}

static void ending_step(struct script *script, struct side *side)
{
	int how = below(10);

	if (how < 7) {
		static const char * const ways[] = { NULL, "rd", "wr", "rdwr" };
		int way = how < 3 ? 2 : 1 + below(3);

		record_step(script, "%c shutdown %s", side->name, ways[way]);
		side->shut |= way;
	} else if (!end_named(side->name)->busy) {
		if (how == 7)
			record_step(script, "+%c set linger 0", side->name);
		record_step(script, "%c close", side->name);
	}
}

/* @script has the steps that connect a and b. */
void record_random(struct script *script, unsigned int seed)
{
	struct side sides[] = {
		{ .name = 'a', .peer = &sides[1], .budget = SEND_MAX },
		{ .name = 'b', .peer = &sides[0], .budget = SEND_MAX },
	};
	int goal = script->count + STEPS, endings;

	state = seed * 2654435761U;
	endings = 1 + below(5);
	/* So that a ring of the default size wraps soon. */
	if (!below(4))
		record_step(script, "%c pump %d", sides[below(2)].name, 65536 - any_size());

	while (script->count < goal && (end_named('a')->fd >= 0 || end_named('b')->fd >= 0)) {
		struct side *side = &sides[below(2)];
		int kind = below(20 + endings);

		if (end_named(side->name)->fd < 0)
			continue;
		if (side->urgent_unread && has_reached_urgent_byte(side->peer))
			side->urgent_unread = false;

		if (kind < 8)
			send_step(script, side);
		else if (kind < 16)
			receive_step(script, side);
		else if (kind < 20)
			option_step(script, side);
		else
			ending_step(script, side);
	}
}
