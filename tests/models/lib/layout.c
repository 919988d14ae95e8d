// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "layout.h"
#include "report.h"
#include "trace.h"

static void clear_field(u8 *base, u32 field)
{
	unsigned int start = field_start(field), end = start + field_width(field);

	while (start < end) {
		unsigned int width = min(end - start, 32U);

		field_set(base, BITS_AT(start, width), 0);
		start += width;
	}
}

bool layout_check(const struct layout *layout, const void *base)
{
	u8 rest[ALIGN(layout->size, sizeof(u32))];

	memset(rest, 0, sizeof(rest));
	memcpy(rest, base, layout->size);
	for (const struct field *field = layout->fields; field->name; field++) {
		if (field_start(field->bits) + field_width(field->bits) > layout->size * 8)
			die("%s lies beyond the end of %s", field->name, layout->name);
		clear_field(rest, field->bits);
	}

	for (size_t offset = 0; offset < layout->size; offset += sizeof(u32)) {
		if (get_be32(rest + offset)) {
			violation("reserved-bits", "%s has 0x%08x set in the word at 0x%02zx",
				  layout->name, get_be32(rest + offset), offset);
			return false;
		}
	}
	return true;
}

static void name_field(char *name, size_t size, const struct layout *layout, const char *own)
{
	size_t prefix = strlen(layout->name);

	if (!strncasecmp(own, layout->name, prefix) && own[prefix] == '_')
		own += prefix + 1;
	snprintf(name, size, "%s.%s", layout->name, own);
	for (; *name; name++)
		*name = tolower((u8)*name);
}

void layout_trace(const struct layout *layout, const void *base)
{
	for (const struct field *field = layout->fields; field->name; field++) {
		char name[96];

		name_field(name, sizeof(name), layout, field->name);
		if (field_width(field->bits) > 64)
			trace_bytes(name, field_bytes(base, field->bits),
				    field_width(field->bits) / 8);
		else
			trace_add("%s=0x%llx", name, field_get(base, field->bits));
	}
}
