// SPDX-License-Identifier: GPL-2.0
/*
 * The two sockets to QEMU. Its x-pci-proxy-dev forwards each access to the
 * function, and shares the guest's memory. The proxy's own interrupts need KVM,
 * so an MSI-X message is a write that qtest makes on the function's behalf.
 */
#include <sys/socket.h>
#include <unistd.h>

#include "internal.h"

enum proxy_command {
	PROXY_MEMORY_MAP,
	PROXY_REPLY,
	PROXY_CONFIG_WRITE,
	PROXY_CONFIG_READ,
	PROXY_BAR_WRITE,
	PROXY_BAR_READ,
	PROXY_IRQ_FDS,
	PROXY_RESET,
};

struct proxy_header {
	s32 command;
	u64 size;
};

union proxy_payload {
	struct dma_regions regions;
	struct {
		u32 offset, value, size;
	} config;
	struct {
		u64 address, value;
		u32 size;
	} bar;
};

static struct watch proxy;
static struct stream qtest;

static void reply(u64 value)
{
	struct {
		struct proxy_header header;
		u64 value;
	} message;

	memset(&message, 0, sizeof(message));
	message.header.command = PROXY_REPLY;
	message.header.size = sizeof(value);
	message.value = value;
	if (send(proxy.fd, &message, sizeof(message), MSG_NOSIGNAL) != sizeof(message))
		loop_quit();
}

/* Returns how many descriptors came with the header, or -1 once QEMU has gone. */
static int receive(struct proxy_header *header, union proxy_payload *payload, int *fds)
{
	union {
		struct cmsghdr header;
		u8 space[CMSG_SPACE(DMA_REGIONS * sizeof(int))];
	} rights;
	struct iovec vector = { header, sizeof(*header) };
	struct msghdr message = {
		.msg_iov = &vector, .msg_iovlen = 1,
		.msg_control = &rights, .msg_controllen = sizeof(rights),
	};
	size_t fd_bytes = 0;

	if (recvmsg(proxy.fd, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof(*header))
		return -1;
	if (CMSG_FIRSTHDR(&message)) {
		fd_bytes = rights.header.cmsg_len - CMSG_LEN(0);
		memcpy(fds, CMSG_DATA(&rights.header), fd_bytes);
	}
	if (header->size > sizeof(*payload))
		die("QEMU's message %d has %llu bytes", header->command, header->size);
	if (header->size && recv(proxy.fd, payload, header->size, MSG_WAITALL) != (s64)header->size)
		return -1;
	return fd_bytes / sizeof(int);
}

static void serve(struct watch *watch, u32 events)
{
	union proxy_payload payload = {};
	struct proxy_header header;
	int fds[DMA_REGIONS];
	int count = receive(&header, &payload, fds);

	if (count < 0) {
		loop_quit();
		return;
	}

	switch (header.command) {
	case PROXY_MEMORY_MAP:
		dma_set_regions(&payload.regions, fds, count);
		break;
	case PROXY_CONFIG_WRITE:
		pci_config_write(payload.config.offset, payload.config.size, payload.config.value);
		reply(0);
		break;
	case PROXY_CONFIG_READ:
		reply(pci_config_read(payload.config.offset, payload.config.size));
		break;
	case PROXY_BAR_WRITE:
		reply(0);
		pci_memory_write(payload.bar.address, payload.bar.size, payload.bar.value);
		break;
	case PROXY_BAR_READ:
		reply(pci_memory_read(payload.bar.address, payload.bar.size));
		break;
	case PROXY_RESET:
		pci_reset();
		reply(0);
		break;
	case PROXY_IRQ_FDS:
		break;
	default:
		die("QEMU sent the unknown message %d", header.command);
	}
	while (count)
		close(fds[--count]);
}

static size_t ignore_replies(struct stream *stream, u8 *data, size_t size)
{
	return size;
}

static void qemu_has_gone(struct stream *stream)
{
	loop_quit();
}

void proxy_attach(int pci_fd, int qtest_fd)
{
	proxy = (struct watch){ .fd = pci_fd, .ready = serve };
	watch_set(&proxy, POLLIN);
	qtest.input = ignore_replies;
	qtest.closed = qemu_has_gone;
	stream_open(&qtest, qtest_fd);
}

void proxy_send_message(u64 address, u32 data)
{
	char line[64];

	stream_write(&qtest, line,
		     snprintf(line, sizeof(line), "writel 0x%llx 0x%x\n", address, data));
}
