// SPDX-License-Identifier: GPL-2.0
/* Text as users type it. */

#include <ctype.h>
#include <string.h>

#include "smcctl.h"

/* The length of the blank at @s. Pasted text brings no-break spaces and byte order marks. */
static size_t blank_length(const char *s)
{
	if (!strncmp(s, "\xc2\xa0", 2))
		return 2;
	if (!strncmp(s, "\xef\xbb\xbf", 3))
		return 3;
	return !!isspace((unsigned char)*s);
}

const char *skip_blanks(const char *s)
{
	while (blank_length(s))
		s += blank_length(s);
	return s;
}

char *make_printable(char *s)
{
	for (char *c = s; *c; c++)
		*c = isprint((unsigned char)*c) ? *c : '?';
	return s;
}
