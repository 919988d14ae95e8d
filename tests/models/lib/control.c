// SPDX-License-Identifier: GPL-2.0
#include <stdarg.h>
#include <sys/socket.h>
#include <unistd.h>

#include "internal.h"

#define MAX_CLIENTS 16
#define MAX_TABLES 16
#define MAX_WORDS 16
#define MAX_LINE 4096
/* A client that asks without reading is hung up on. */
#define MAX_BACKLOG (64 << 20)

static const char *help_command(int argc, char **argv);

static const struct control_command own_commands[] = {
	{ "help", "", "list the commands", 0, 0, help_command },
	{}
};

static const struct control_command *tables[MAX_TABLES + 1] = { own_commands };
static struct watch listener;
static unsigned int client_count;
static struct stream *asking;

void control_register(const struct control_command *commands)
{
	size_t used = 0;

	while (tables[used])
		used++;
	if (used == MAX_TABLES)
		die("more than %d tables of commands", MAX_TABLES);
	tables[used] = commands;
}

static void send_line(const char *prefix, const char *text)
{
	stream_write(asking, prefix, strlen(prefix));
	stream_write(asking, text, strlen(text));
	stream_write(asking, "\n", 1);
}

void control_print(const char *format, ...)
{
	char text[MAX_LINE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	send_line(" ", text);
}

static const char *help_command(int argc, char **argv)
{
	for (size_t i = 0; tables[i]; i++)
		for (const struct control_command *command = tables[i]; command->name; command++)
			control_print("%s %-*s %s", command->name, 30 - (int)strlen(command->name),
				      command->arguments ?: "", command->help);
	return NULL;
}

static const struct control_command *find(const char *name)
{
	for (size_t i = 0; tables[i]; i++)
		for (const struct control_command *command = tables[i]; command->name; command++)
			if (!strcmp(command->name, name))
				return command;
	return NULL;
}

static const char *run(char *line)
{
	const struct control_command *command;
	char *words[MAX_WORDS + 1] = {};
	int count = 0;

	for (char *word = strtok(line, " \t\r"); word; word = strtok(NULL, " \t\r")) {
		if (count == MAX_WORDS)
			return "too many words";
		words[count++] = word;
	}
	command = count ? find(words[0]) : NULL;
	if (!command)
		return "no such command; try help";
	if (count - 1 < command->min_args || count - 1 > command->max_args)
		return "wrong number of arguments; try help";
	return command->run(count - 1, words + 1);
}

static size_t take_requests(struct stream *client, u8 *data, size_t size)
{
	size_t used = 0;

	asking = client;
	while (stream_backlog(client) < MAX_BACKLOG) {
		u8 *end = memchr(data + used, '\n', min(size - used, MAX_LINE));
		const char *refusal;

		if (!end)
			break;
		*end = '\0';
		refusal = run((char *)data + used);
		trace_flush();
		send_line(refusal ? "error: " : "ok", refusal ?: "");
		used = end + 1 - data;
	}
	if (size - used < MAX_LINE)
		return used;
	send_line("error: ", "the line is too long");
	shutdown(client->watch.fd, SHUT_RD);
	return size;
}

static void client_has_gone(struct stream *client)
{
	client_count--;
	free(client);
}

static void accept_client(struct watch *watch, u32 events)
{
	int fd = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
	struct stream *client;

	if (fd < 0)
		return;
	if (client_count == MAX_CLIENTS) {
		close(fd);
		return;
	}
	client_count++;
	client = zalloc(sizeof(*client));
	client->input = take_requests;
	client->closed = client_has_gone;
	stream_open(client, fd);
}

void control_listen(const char *path)
{
	listener = (struct watch){ .fd = unix_listen(path), .ready = accept_client };
	watch_set(&listener, POLLIN);
}
