// SPDX-License-Identifier: GPL-2.0
/* Stream sockets that never block the loop. */
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "internal.h"

#define READ_SIZE 65536

/* Returns room for @size more bytes. */
static u8 *queue_reserve(struct queue *queue, size_t size)
{
	size_t used = queue->end - queue->start;

	if (queue->start && queue->start >= used) {
		memmove(queue->data, queue->data + queue->start, used);
		queue->start = 0;
		queue->end = used;
	}
	if (queue->end + size > queue->capacity) {
		queue->capacity = 2 * (queue->end + size);
		queue->data = resize(queue->data, queue->capacity);
	}
	return queue->data + queue->end;
}

static void queue_free(struct queue *queue)
{
	free(queue->data);
	*queue = (struct queue){};
}

static void stream_close(struct stream *stream)
{
	watch_set(&stream->watch, 0);
	timer_stop(&stream->flush);
	close(stream->watch.fd);
	queue_free(&stream->in);
	queue_free(&stream->out);
	stream->open = false;
	stream->closed(stream);
}

static void send_backlog(struct stream *stream)
{
	struct queue *out = &stream->out;
	ssize_t sent = send(stream->watch.fd, out->data + out->start, stream_backlog(stream),
			    MSG_DONTWAIT | MSG_NOSIGNAL);

	/* If the far end has gone, reading will tell, after what it had still sent. */
	if (sent < 0)
		sent = errno == EAGAIN || errno == EINTR ? 0 : stream_backlog(stream);
	out->start += sent;
	watch_set(&stream->watch, POLLIN | (stream_backlog(stream) ? POLLOUT : 0));
	if (sent && stream->drained)
		stream->drained(stream);
}

static void flush(struct timer *timer)
{
	send_backlog(container_of(timer, struct stream, flush));
}

static void ready(struct watch *watch, u32 events)
{
	struct stream *stream = container_of(watch, struct stream, watch);
	struct queue *in = &stream->in;
	ssize_t size;

	if (events & POLLOUT)
		send_backlog(stream);
	if (!(events & ~POLLOUT))
		return;

	size = recv(watch->fd, queue_reserve(in, READ_SIZE), READ_SIZE, MSG_DONTWAIT);
	if (size > 0) {
		in->end += size;
		in->start += stream->input(stream, in->data + in->start, in->end - in->start);
	} else if (!size || (errno != EAGAIN && errno != EINTR)) {
		if (stream_backlog(stream))
			send_backlog(stream);
		stream_close(stream);
	}
}

void stream_open(struct stream *stream, int fd)
{
	stream->open = true;
	stream->watch = (struct watch){ .fd = fd, .ready = ready };
	stream->flush.fire = flush;
	watch_set(&stream->watch, POLLIN);
}

/* What one round of the loop writes leaves in one system call. */
void stream_write(struct stream *stream, const void *data, size_t size)
{
	if (!stream->open)
		return;
	if (!stream_backlog(stream))
		timer_start(&stream->flush, 0);
	memcpy(queue_reserve(&stream->out, size), data, size);
	stream->out.end += size;
}

size_t stream_backlog(const struct stream *stream)
{
	return stream->out.end - stream->out.start;
}

static int unix_socket(const char *path, struct sockaddr_un *address)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		die("socket: %m");
	if (strlen(path) >= sizeof(address->sun_path))
		die("%s: a socket's path has at most %zu bytes", path,
		    sizeof(address->sun_path) - 1);
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path, path, strlen(path));
	return fd;
}

int unix_listen(const char *path)
{
	struct sockaddr_un address;
	int fd = unix_socket(path, &address);
	struct stat old;

	/* A socket that nobody listens on is what an earlier run has left. */
	if (!lstat(path, &old) && S_ISSOCK(old.st_mode) &&
	    connect(fd, (struct sockaddr *)&address, sizeof(address)) && errno == ECONNREFUSED)
		unlink(path);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 8))
		die("cannot listen on %s: %m", path);
	return fd;
}

int unix_connect(const char *path)
{
	struct sockaddr_un address;
	int fd = unix_socket(path, &address);

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		die("cannot connect to %s: %m", path);
	return fd;
}
