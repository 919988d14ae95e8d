// SPDX-License-Identifier: GPL-2.0
/* Fetches send requests, hands each to its service, and completes them in order. */
#include "qp.h"

/* How far a card reads ahead of the last request, and what stops it there. */
#define PREFETCH_BYTES	2048
#define STAMP		0xffffffff

static u8 *chunk_at(const struct qp *qp, u32 counter, u32 offset)
{
	const struct ring *ring = &qp->sq.ring;
	u32 in_ring = (counter * ring->stride + offset) % (ring->entries * ring->stride);

	return queue_buffer_at(qp->dev, &qp->buffer, ring->offset + in_ring, WQE_CHUNK);
}

/* The owner bit that hands a request over flips with each lap. */
static bool is_posted(const struct qp *qp, u32 counter)
{
	const u8 *first = chunk_at(qp, counter, 0);

	return first &&
	       __atomic_load_n(first, __ATOMIC_ACQUIRE) >> 7 == !!(counter & qp->sq.ring.entries);
}

/* A process may scribble on its own queue, but the kernel's are the driver's alone. */
static bool is_kernels(const struct qp *qp)
{
	return qp_get(qp, QPC_RESERVED_LKEY);
}

bool sq_is_handed_over(const struct qp *qp)
{
	for (u32 i = 0; is_kernels(qp) && i < qp->sq.ring.entries; i++)
		if (is_posted(qp, i))
			return false;
	return true;
}

static void check_headroom(const struct qp *qp)
{
	const struct send_queue *sq = &qp->sq;
	u32 stride = sq->ring.stride;

	if (!is_kernels(qp) || qp_get(qp, QPC_SQ_NO_PREFETCH))
		return;
	if (sq->fetched - sq->completed + PREFETCH_BYTES / stride > sq->ring.entries) {
		violation("sq-headroom", "QP %#x has no %u bytes to spare", qp->qpn,
			  PREFETCH_BYTES);
		return;
	}
	/* Linux's provider leaves such entries unstamped, as their size overflows its field. */
	if (stride >= 1024)
		return;
	/* The driver may be writing the very next request, and later ones once that is posted. */
	for (u32 offset = stride; offset < PREFETCH_BYTES; offset += WQE_CHUNK) {
		const u8 *chunk = chunk_at(qp, sq->fetched, offset);

		if (offset % stride && chunk && get_be32(chunk) != STAMP) {
			if (!is_posted(qp, sq->fetched))
				violation("wqe-stamp", "QP %#x is not stamped %u bytes after %#x",
					  qp->qpn, offset, sq->fetched);
			return;
		}
	}
}

static bool copy_out(const struct qp *qp, u32 counter, u8 *to, u32 size)
{
	for (u32 offset = 0; offset < size; offset += WQE_CHUNK) {
		const u8 *chunk = chunk_at(qp, counter, offset);

		if (!chunk)
			return false;
		memcpy(to + offset, chunk, min(size - offset, WQE_CHUNK));
	}
	return true;
}

static bool fetch_one(struct qp *qp)
{
	struct send_queue *sq = &qp->sq;
	u8 control[WQE_UNIT];
	struct wqe *wqe;
	u32 size;

	if (!is_posted(qp, sq->fetched) || !copy_out(qp, sq->fetched, control, WQE_UNIT))
		return false;
	if (sq->fetched - sq->completed >= sq->ring.entries) {
		violation("sq-overrun", "QP %#x has more send requests than fit", qp->qpn);
		return false;
	}
	size = field_get(control, CONTROL_SIZE) * WQE_UNIT;
	wqe = zalloc(sizeof(*wqe) + size + WQE_UNIT);
	wqe->index = sq->fetched;
	wqe->blocks = DIV_ROUND_UP(size, sq->ring.stride) ?: 1;
	copy_out(qp, sq->fetched, wqe->bytes, size);
	wqe_parse(qp, wqe, size);

	sq->fetched += wqe->blocks;
	TAILQ_INSERT_TAIL(&sq->wqes, wqe, link);
	if (!qp->requester.cursor)
		qp->requester.cursor = wqe;
	return true;
}

void sq_fetch(struct qp *qp)
{
	if (!qp->sq.ring.entries || !fetch_one(qp))
		return;
	while (fetch_one(qp))
		;
	check_headroom(qp);
}

void sq_check_blueflame(struct qp *qp, const u8 *bytes, size_t len)
{
	u16 index = field_get(bytes, CONTROL_BLUEFLAME_INDEX);
	u8 queued[CAP_SQ_WQE_BYTES];

	/* The doorbell before this one may have found the request already. */
	if (!qp->sq.ring.entries || index != (u16)qp->sq.fetched)
		return;
	if (len > sizeof(queued) || !copy_out(qp, qp->sq.fetched, queued, len) ||
	    memcmp(queued, bytes, len))
		violation("blueflame", "request %#x of QP %#x differs from the one in the queue",
			  index, qp->qpn);
}

static void count_failure(const struct qp *qp, u8 syndrome)
{
	static const u16 counters[] = {
		[SYNDROME_LOCAL_LENGTH]		  = DIAG_SQ_LOCAL_LENGTH,
		[SYNDROME_LOCAL_QP_OPERATION]	  = DIAG_SQ_LOCAL_QP_OPERATION,
		[SYNDROME_LOCAL_PROTECTION]	  = DIAG_SQ_LOCAL_PROTECTION,
		[SYNDROME_FLUSHED]		  = DIAG_SQ_FLUSHED,
		[SYNDROME_WINDOW_BIND]		  = DIAG_SQ_WINDOW_BIND,
		[SYNDROME_BAD_RESPONSE]		  = DIAG_SQ_BAD_RESPONSE,
		[SYNDROME_REMOTE_INVALID_REQUEST] = DIAG_SQ_REMOTE_INVALID_REQUEST,
		[SYNDROME_REMOTE_ACCESS]	  = DIAG_SQ_REMOTE_ACCESS,
		[SYNDROME_REMOTE_OPERATION]	  = DIAG_SQ_REMOTE_OPERATION,
		[SYNDROME_RETRIES_EXCEEDED]	  = DIAG_SQ_RETRIES_EXCEEDED,
		[SYNDROME_RNR_RETRIES_EXCEEDED]	  = DIAG_SQ_RNR_RETRIES_EXCEEDED,
	};

	qp_count(qp, counters[syndrome]);
}

static void retire(struct qp *qp, u8 syndrome)
{
	struct wqe *wqe = TAILQ_FIRST(&qp->sq.wqes);
	struct completion completion = {
		.is_send = true,
		.opcode = wqe->opcode,
		.syndrome = syndrome,
		.wqe_index = wqe->index,
		.byte_count = wqe->data.length,
	};

	if (syndrome)
		count_failure(qp, syndrome);
	if (syndrome || wqe_get(wqe, CONTROL_COMPLETION))
		qp_complete(qp, qp->sq.cq, &completion);
	if (qp->requester.cursor == wqe)
		qp->requester.cursor = TAILQ_NEXT(wqe, link);
	qp->sq.completed += wqe->blocks;
	TAILQ_REMOVE(&qp->sq.wqes, wqe, link);
	free(wqe);
}

void sq_flush(struct qp *qp)
{
	while (!TAILQ_EMPTY(&qp->sq.wqes))
		retire(qp, SYNDROME_FLUSHED);
	requester_stop(qp);
}

void sq_check_drained(struct qp *qp)
{
	const struct wqe *oldest = TAILQ_FIRST(&qp->sq.wqes);

	if (qp->state != QP_SQ_DRAINING || (oldest && oldest->started))
		return;
	qp->state = QP_SQ_DRAINED;
	if (qp->announce_drain)
		event_raise(qp->dev, EVENT_SQ_DRAINED, qp->qpn);
}

void sq_complete(struct qp *qp, u8 syndrome)
{
	retire(qp, syndrome);
	if (!syndrome) {
		sq_check_drained(qp);
	} else if (qp->service == SERVICE_RC) {
		qp_fail(qp);
	} else {
		qp->state = QP_SQ_ERROR;
		sq_flush(qp);
	}
}

/* Gives a syndrome, or -1 for a request that takes packets of a connection. */
static int execute(struct qp *qp, const struct wqe *wqe)
{
	if (wqe->syndrome)
		return wqe->syndrome;
	switch (wqe->opcode) {
	case WQE_NOP:
		return SYNDROME_NONE;
	case WQE_BIND:
		return memory_bind(qp, wqe->operands) ? SYNDROME_NONE : SYNDROME_WINDOW_BIND;
	case WQE_FAST_REGISTER:
		return memory_fast_register(qp, wqe->operands) ?
		       SYNDROME_NONE : SYNDROME_WINDOW_BIND;
	case WQE_INVALIDATE:
		return memory_invalidate(qp, field_get(wqe->operands, INVALIDATE_KEY), false) ?
		       SYNDROME_NONE : SYNDROME_WINDOW_BIND;
	}
	if (qp_is_connected(qp))
		return -1;
	return qp->service == SERVICE_UD ? datagram_send(qp, wqe) : raw_send(qp, wqe);
}

/* What changes a key, or fails, waits until it is the oldest: others may yet be sent again. */
bool sq_step(struct qp *qp)
{
	const struct wqe *oldest = TAILQ_FIRST(&qp->sq.wqes);
	int syndrome;

	if (!oldest || (qp->state != QP_RTS && !oldest->started))
		return false;
	syndrome = execute(qp, oldest);
	if (syndrome < 0)
		return requester_step(qp);
	sq_complete(qp, syndrome);
	return true;
}
