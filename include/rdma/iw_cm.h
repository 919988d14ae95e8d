/* SPDX-License-Identifier: GPL-2.0 */
/* How an RNIC makes connections. Consumers reach this through rdma_cm.h. */
#ifndef _RDMA_IW_CM_H
#define _RDMA_IW_CM_H

#include <linux/socket.h>
#include <rdma/ib_verbs.h>

/**
 * struct iw_cm_id - a listener or a connection, as its provider sees it
 * @device: the RNIC
 * @net: the namespace of its addresses
 * @local: our address and port on the wire; a listener's address may be the wildcard
 * @remote: the peer's
 * @ifindex: the interface that has @local, or 0 for the wildcard
 * @tos: for the IP header
 * @provider: the provider's own; the other fields are constant
 */
struct iw_cm_id {
	struct ib_device *device;
	struct net *net;
	struct sockaddr_storage local;
	struct sockaddr_storage remote;
	int ifindex;
	u8 tos;
	void *provider;
};

/**
 * struct iw_cm_terms - what one side brings to the MPA handshake
 * @private_data: for the other side's consumer
 * @private_data_len: in bytes
 * @ird: how many of the peer's READs our QP takes at once
 * @ord: how many of its own it has outstanding
 */
struct iw_cm_terms {
	const void *private_data;
	u8 private_data_len;
	u32 ird;
	u32 ord;
};

/**
 * struct iw_cm_ops - the provider's part. All are mandatory, and may sleep.
 * @listen: starts taking connections, each of which goes to iw_cm_request()
 * @unlisten: no request follows its return
 * @connect: starts a connection for a QP that iw_cm_check_qp() allows.
 *	If it returns 0, iw_cm_outcome() follows.
 * @accept: the same for a request
 * @reject: declines a request
 * @disconnect: starts an orderly close; harmless if nothing is established
 * @release: lets go of a request, or of a connection that @connect started.
 *	It rejects or aborts whatever is open. No report follows its return.
 */
struct iw_cm_ops {
	int (*listen)(struct iw_cm_id *listener);
	void (*unlisten)(struct iw_cm_id *listener);
	int (*connect)(struct iw_cm_id *id, u32 qp_num, const struct iw_cm_terms *terms);
	int (*accept)(struct iw_cm_id *id, u32 qp_num, const struct iw_cm_terms *terms);
	int (*reject)(struct iw_cm_id *id, const void *private_data, u8 len);
	void (*disconnect)(struct iw_cm_id *id);
	void (*release)(struct iw_cm_id *id);
};

/* Returns 0 if the caller of connect or accept owns @qp, or -EINVAL with a reason. */
int iw_cm_check_qp(const struct iw_cm_id *id, const struct ib_qp *qp);

/*
 * The three reports may sleep, but call no operation, so the provider may hold its locks.
 *
 * A valid MPA request has come. Of @connection, the addresses, ifindex and provider count.
 * Returns its id, which @release will end; or an ERR_PTR() if the provider must drop it.
 */
struct iw_cm_id *iw_cm_request(struct iw_cm_id *listener, const struct iw_cm_id *connection,
			       const struct iw_cm_terms *terms);

/*
 * Once: the connection is established; or it is not, with -ECONNREFUSED if the peer rejected
 * it or nobody listens, -ECONNRESET, -ETIMEDOUT or another errno. @terms may be NULL.
 */
void iw_cm_outcome(struct iw_cm_id *id, int status, const struct iw_cm_terms *terms);

/* Once: an established connection has ended, in order if @status is 0. */
void iw_cm_closed(struct iw_cm_id *id, int status);

#endif
