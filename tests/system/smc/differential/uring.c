// SPDX-License-Identifier: GPL-2.0
/* io_uring's zero-copy send, which a socket has to declare itself fit for. */

#include <err.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <linux/io_uring.h>

#include "differential.h"

static struct io_uring_params params;
static struct io_uring_sqe *request;
static char *rings;
static int ring;

/* It is never closed, since that would interrupt a later call. */
static void open_ring(void)
{
	ring = syscall(SYS_io_uring_setup, 1, &params);
	rings = mmap(NULL, params.sq_off.array + sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED,
		     ring, IORING_OFF_SQ_RING);
	request = mmap(NULL, sizeof(*request), PROT_READ | PROT_WRITE, MAP_SHARED, ring,
		       IORING_OFF_SQES);
	if (rings == MAP_FAILED || request == MAP_FAILED)
		err(2, "io_uring");
}

static unsigned int advance(unsigned int offset)
{
	return atomic_fetch_add((atomic_uint *)(rings + offset), 1);
}

static const struct io_uring_cqe *await_completion(int submit)
{
	const struct io_uring_cqe *completions = (void *)(rings + params.cq_off.cqes);

	if (syscall(SYS_io_uring_enter, ring, submit, 1, IORING_ENTER_GETEVENTS, NULL, 0) < 0)
		err(2, "io_uring_enter");
	return &completions[advance(params.cq_off.head) % params.cq_entries];
}

/* Returns as send() does, once the notice has come that the data is free again. */
long send_by_uring(int fd, const void *data, size_t len)
{
	const struct io_uring_cqe *result;

	if (!rings)
		open_ring();
	*request = (struct io_uring_sqe) {
		.opcode = IORING_OP_SEND_ZC,
		.fd = fd,
		.addr = (unsigned long)data,
		.len = len,
	};
	advance(params.sq_off.tail);
	result = await_completion(1);
	if (result->flags & IORING_CQE_F_MORE)
		await_completion(0);
	errno = -result->res;
	return result->res < 0 ? -1 : result->res;
}
