// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>

#include "internal.h"

static FILE *file;
/* The chosen kinds, with a comma before and after each. */
static char kinds[512];
static bool all_kinds, in_record;

static FILE *output(void)
{
	return file ?: stderr;
}

void trace_flush(void)
{
	fflush(output());
}

static void flush(struct timer *timer)
{
	trace_flush();
}

static struct timer flusher = { .fire = flush };

bool tracing(const char *kind)
{
	size_t length;

	/* Register accesses would drown the rest, so they have to be asked for. */
	if (all_kinds && strncmp(kind, "mmio-", strlen("mmio-")))
		return true;
	if (!kinds[0])
		return false;
	length = strlen(kind);
	for (const char *at = strstr(kinds + 1, kind); at; at = strstr(at + 1, kind))
		if (at[-1] == ',' && at[length] == ',')
			return true;
	return false;
}

void trace_begin(const char *kind)
{
	/* A violation can be found halfway through a record. */
	trace_end();
	in_record = tracing(kind);
	if (in_record)
		fputs(kind, output());
}

static void add(const char *format, va_list arguments)
{
	if (!in_record)
		return;
	fputc(' ', output());
	vfprintf(output(), format, arguments);
}

void trace_add(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add(format, arguments);
	va_end(arguments);
}

void trace_bytes(const char *name, const void *bytes, size_t size)
{
	trace_add("%s=", name);
	for (size_t i = 0; in_record && i < size; i++)
		fprintf(output(), "%02x", ((const u8 *)bytes)[i]);
}

void trace_end(void)
{
	if (!in_record)
		return;
	in_record = false;
	fputc('\n', output());
	if (!timer_pending(&flusher))
		timer_start(&flusher, 50 * NSEC_PER_MSEC);
}

void trace(const char *kind, const char *format, ...)
{
	va_list arguments;

	if (!tracing(kind))
		return;
	trace_begin(kind);
	va_start(arguments, format);
	add(format, arguments);
	va_end(arguments);
	trace_end();
}

const char *trace_set_file(const char *path)
{
	file = fopen(path, "we");
	return file ? NULL : "cannot create the file";
}

const char *trace_set_kinds(const char *list)
{
	if (strlen(list) + sizeof(",,") > sizeof(kinds))
		return "too many kinds";
	kinds[0] = '\0';
	if (strcmp(list, "off"))
		snprintf(kinds, sizeof(kinds), ",%s,", list);
	all_kinds = strstr(kinds, ",all,");
	return NULL;
}

static const char *trace_command(int argc, char **argv)
{
	return trace_set_kinds(argv[0]);
}

static const char *mark_command(int argc, char **argv)
{
	fprintf(output(), "mark name=%s\n", argv[0]);
	return NULL;
}

const struct control_command trace_commands[] = {
	{ "trace", "KIND,...|all|off", "choose the kinds of record to trace", 1, 1, trace_command },
	{ "mark", "NAME", "put a mark into the trace", 1, 1, mark_command },
	{}
};
