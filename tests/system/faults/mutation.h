/* SPDX-License-Identifier: GPL-2.0 */
/* Small random changes to valid input. They follow from the seed of random(). */
#ifndef FAULTS_MUTATION_H
#define FAULTS_MUTATION_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline size_t below(size_t limit)
{
	return random() % limit;
}

/* Changes one aligned field of 1, 2 or 4 bytes. */
static inline void mutate_field(void *data, size_t size)
{
	static const uint32_t edges[] = {
		0, 1, 2, 0x7f, 0x80, 0xff, 0x100, 0x1000, 0x7fff, 0xffff, 0x10000, 0xffffff,
		0x7fffffff, 0x80000000, 0xfffffffc, 0xffffffff,
	};
	size_t width = 1 << below(3);
	uint32_t value = 0;
	char *field;

	if (size < width)
		return;
	field = (char *)data + below(size / width) * width;
	memcpy(&value, field, width);
	switch (below(4)) {
	case 0:
		value ^= 1U << below(8 * width);
		break;
	case 1:
		value += below(9) - 4;
		break;
	case 2:
		value = edges[below(sizeof(edges) / sizeof(*edges))];
		break;
	default:
		value = random();
	}
	memcpy(field, &value, width);
}

static inline void mutate(void *data, size_t size)
{
	do
		mutate_field(data, size);
	while (below(2));
}

#endif
