/* SPDX-License-Identifier: GPL-2.0 */
/* Small changes to a valid message, which follow from a seed. */
#ifndef _TESTS_MOCK_MUTATION_H
#define _TESTS_MOCK_MUTATION_H

#include <linux/prandom.h>

static inline u32 random_below(struct rnd_state *random, u32 limit)
{
	return prandom_u32_state(random) % limit;
}

/* Changes a byte or a few: by a bit, by one, or to any value. */
static inline void mutate(struct rnd_state *random, void *message, size_t len)
{
	do {
		u8 *byte = message + random_below(random, len);
		u32 way = random_below(random, 3);

		if (way == 0)
			*byte ^= BIT(random_below(random, 8));
		else if (way == 1)
			*byte += random_below(random, 2) ? 1 : -1;
		else
			*byte = prandom_u32_state(random);
	} while (random_below(random, 2));
}

#endif
