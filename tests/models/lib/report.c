// SPDX-License-Identifier: GPL-2.0
#include <search.h>
#include <stdarg.h>

#include "internal.h"

/* A driver that has gone wrong can break a rule with every packet. */
#define MAX_VIOLATIONS 200
/* How one begins, in the log and in the trace. */
#define VIOLATION "violation"

struct resource {
	const char *kind;
	u64 id;
};

struct counter {
	char name[64];
	const u64 *value;
};

static char violations[MAX_VIOLATIONS][256];
static u64 violation_count;

static void *ledger;
static size_t ledger_size;

static struct counter *counters;
static size_t counter_count;

void note(const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "%s: %s\n", the_model->name, text);
}

void violation(const char *name, const char *format, ...)
{
	char details[sizeof(violations[0]) - 48], *line;
	va_list arguments;

	trace(VIOLATION, "name=%s", name);
	if (violation_count++ >= MAX_VIOLATIONS)
		return;
	va_start(arguments, format);
	vsnprintf(details, sizeof(details), format, arguments);
	va_end(arguments);
	line = violations[violation_count - 1];
	snprintf(line, sizeof(violations[0]), "%.44s: %s", name, details);
	note(VIOLATION " %s", line);
}

bool violations_stand(void)
{
	return violation_count;
}

static int compare_resources(const void *left, const void *right)
{
	const struct resource *a = left, *b = right;

	return strcmp(a->kind, b->kind) ?: (a->id > b->id) - (a->id < b->id);
}

void resource_hold(const char *kind, u64 id)
{
	struct resource *resource = zalloc(sizeof(*resource)), **node;

	*resource = (struct resource){ kind, id };
	node = tsearch(resource, &ledger, compare_resources);
	if (!node)
		die("no memory for the ledger");
	if (*node == resource)
		ledger_size++;
	else
		free(resource);
}

void resource_release(const char *kind, u64 id)
{
	struct resource key = { kind, id }, *held;
	struct resource **node = tfind(&key, &ledger, compare_resources);

	if (!node)
		return;
	held = *node;
	tdelete(&key, &ledger, compare_resources);
	free(held);
	ledger_size--;
}

static void copy_resource(const void *node, VISIT visit, void *cursor)
{
	struct resource **next = cursor;

	if (visit == postorder || visit == leaf)
		*(*next)++ = **(struct resource *const *)node;
}

/* A sorted copy of the ledger, which ends with an empty entry. The caller frees it. */
static struct resource *list_resources(void)
{
	struct resource *list = zalloc((ledger_size + 1) * sizeof(*list)), *next = list;

	twalk_r(ledger, copy_resource, &next);
	return list;
}

void resources_report_leaks(const char *kind)
{
	struct resource *list = list_resources();

	for (const struct resource *held = list; held->kind; held++) {
		if (kind && strcmp(kind, held->kind))
			continue;
		violation("leak", "%s %#llx is still held", held->kind, held->id);
		resource_release(held->kind, held->id);
	}
	free(list);
}

void resources_forget(void)
{
	tdestroy(ledger, free);
	ledger = NULL;
	ledger_size = 0;
}

void counter_register(u64 *value, const char *name_format, ...)
{
	struct counter *counter;
	va_list arguments;

	counters = resize(counters, (counter_count + 1) * sizeof(*counters));
	counter = &counters[counter_count++];
	counter->value = value;
	va_start(arguments, name_format);
	vsnprintf(counter->name, sizeof(counter->name), name_format, arguments);
	va_end(arguments);
}

static const char *violations_command(int argc, char **argv)
{
	if (argc && strcmp(argv[0], "clear"))
		return "expected clear";
	for (size_t i = 0; i < min(violation_count, MAX_VIOLATIONS); i++)
		control_print("%s", violations[i]);
	if (violation_count > MAX_VIOLATIONS)
		control_print("more: %llu are not listed", violation_count - MAX_VIOLATIONS);
	if (argc)
		violation_count = 0;
	return NULL;
}

static const char *resources_command(int argc, char **argv)
{
	struct resource *list = list_resources();

	for (const struct resource *held = list; held->kind; held++)
		control_print("%s 0x%llx", held->kind, held->id);
	free(list);
	return NULL;
}

static const char *counters_command(int argc, char **argv)
{
	for (size_t i = 0; i < counter_count; i++)
		control_print("%s %llu", counters[i].name, *counters[i].value);
	return NULL;
}

const struct control_command report_commands[] = {
	{ "violations", "[clear]", "list the rules that the driver broke, and forget them", 0, 1,
	  violations_command },
	{ "resources", "", "list what the driver holds", 0, 0, resources_command },
	{ "counters", "", "list the counters", 0, 0, counters_command },
	{}
};
