// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base.h"

void die(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fprintf(stderr, "%s: ", program_invocation_short_name);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	exit(2);
}

void *zalloc(size_t size)
{
	return memset(resize(NULL, size), 0, size);
}

void *resize(void *old, size_t size)
{
	void *memory = realloc(old, size ?: 1);

	if (!memory)
		die("no memory for %zu bytes", size);
	return memory;
}

bool parse_number(const char *text, u64 limit, u64 *value)
{
	char *end;

	errno = 0;
	*value = strtoull(text, &end, strncmp(text, "0x", 2) ? 10 : 16);
	return isdigit((u8)text[0]) && !*end && !errno && *value <= limit;
}
