// SPDX-License-Identifier: GPL-2.0

#include <net/tcp.h>

#include "clc_tcp.h"

#define DECLINE_MAX_LEN	64

int smc_clc_send(struct smc_clc_tcp *io, const struct smc_clc *clc)
{
	struct kvec vec = { .iov_base = io->tx, .iov_len = smc_clc_build(clc, io->tx) };
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct sock *tcp = io->sock->sk;
	int sent;

	/* The send queue is all but empty, so a short write means that memory is. */
	sent = kernel_sendmsg(io->sock, &msg, &vec, 1, vec.iov_len);
	if (sent != vec.iov_len)
		return sent < 0 && sent != -EAGAIN ? -ECONNRESET : -ENOBUFS;

	if (tcp_sk(tcp)->nonagle & TCP_NAGLE_CORK) {
		tcp_sock_set_cork(tcp, false);
		tcp_sock_set_cork(tcp, true);
	}
	return 0;
}

static int read_tcp(struct socket *tcp, u8 *buf, size_t len, int flags)
{
	struct kvec vec = { .iov_base = buf, .iov_len = len };
	struct msghdr msg = {};

	return kernel_recvmsg(tcp, &msg, &vec, 1, len, MSG_DONTWAIT | flags);
}

/* Never reads past @len: what follows a Decline belongs to the program. */
static int receive_up_to(struct smc_clc_tcp *io, size_t len)
{
	while (io->received < len) {
		int got = read_tcp(io->sock, io->rx + io->received, len - io->received, 0);

		if (!got)
			io->ended = true;
		if (got <= 0)
			return got ?: -ECONNRESET;
		io->received += got;
		if (!smc_clc_may_begin(io->rx, io->received))
			return -EILSEQ;
	}
	return 0;
}

/* Returns 0, -EAGAIN, TCP's error, -EPROTO for a malformed message or -EILSEQ for other data. */
int smc_clc_receive(struct smc_clc_tcp *io, struct smc_clc *clc)
{
	int len, ret;

	ret = receive_up_to(io, SMC_CLC_HEADER_LEN);
	if (ret)
		return ret;
	len = smc_clc_length(io->rx);
	ret = len < 0 ? len : receive_up_to(io, len) ?: smc_clc_parse(io->rx, len, clc);
	if (!ret)
		io->received = 0;
	return ret;
}

/* Takes nothing from @tcp but a whole Decline. Returns 0, -EAGAIN or another error. */
int smc_clc_take_decline(struct socket *tcp, struct smc_clc_decline *decline)
{
	u8 wire[DECLINE_MAX_LEN];
	struct smc_clc clc;
	int got, len;

	got = read_tcp(tcp, wire, sizeof(wire), MSG_PEEK);
	if (got <= 0)
		return got ?: -ECONNRESET;
	if (got < SMC_CLC_HEADER_LEN)
		return smc_clc_may_begin(wire, got) ? -EAGAIN : -EPROTO;
	len = smc_clc_length(wire);
	if (len < 0 || len > sizeof(wire))
		return -EPROTO;
	if (got < len)
		return -EAGAIN;
	if (smc_clc_parse(wire, len, &clc) || clc.type != SMC_CLC_DECLINE)
		return -EPROTO;

	*decline = clc.decline;
	return read_tcp(tcp, wire, len, 0) == len ? 0 : -ECONNRESET;
}
