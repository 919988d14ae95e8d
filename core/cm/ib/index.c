// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a conn by any of its names. They share one tree for each device: peers
 * choose most of the keys, and a tree has neither a bad case nor a way to fail.
 */
#include "cm.h"

static int ibcm_compare_key(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct ibcm_claim, node)->key, sizeof(struct ibcm_key));
}

static int ibcm_compare_claims(struct rb_node *a, const struct rb_node *b)
{
	return ibcm_compare_key(&rb_entry(a, struct ibcm_claim, node)->key, b);
}

static struct ibcm_conn *ibcm_holder(struct rb_node *node)
{
	return node ? rb_entry(node, struct ibcm_claim, node)->conn : NULL;
}

/* Returns NULL, or the conn that has @key already. */
struct ibcm_conn *ibcm_claim_locked(struct ibcm_conn *conn, struct ibcm_claim *claim,
				    const struct ibcm_key *key)
{
	struct rb_node *taken;

	lockdep_assert_held(&conn->dev->lock);
	claim->key = *key;
	taken = rb_find_add(&claim->node, &conn->dev->index, ibcm_compare_claims);
	if (!taken)
		claim->conn = conn;
	return ibcm_holder(taken);
}

void ibcm_unclaim_locked(struct ibcm_device *dev, struct ibcm_claim *claim)
{
	lockdep_assert_held(&dev->lock);
	if (claim->conn)
		rb_erase(&claim->node, &dev->index);
	claim->conn = NULL;
}

struct ibcm_conn *ibcm_find_locked(struct ibcm_device *dev, const struct ibcm_key *key)
{
	lockdep_assert_held(&dev->lock);
	return ibcm_holder(rb_find(key, &dev->index, ibcm_compare_key));
}

/* Returns a reference, or NULL. */
struct ibcm_conn *ibcm_find(struct ibcm_device *dev, const struct ibcm_key *key)
{
	struct ibcm_conn *conn;

	guard(mutex)(&dev->lock);
	conn = ibcm_find_locked(dev, key);
	if (conn)
		kref_get(&conn->ref);
	return conn;
}

/* What tells a REQ, REP or SIDR_REQ from all others but its duplicates. */
struct ibcm_key ibcm_sender_key(const struct ibcm_rx *rx)
{
	const struct rdma_ah_attr *from = &rx->source.ah;
	struct ibcm_key key = {
		.kind = IBCM_KEY_PEER_ID,
		.zone = rx->source.zone,
		.node = rx->msg.qp.ca_guid,
		.number = rx->msg.sender_id,
	};

	if (rx->msg.type == IBCM_SIDR_REQ) {
		key.kind = IBCM_KEY_SIDR;
		if (rdma_ah_get_ah_flags(from) & IB_AH_GRH)
			key.node = from->grh.dgid.global.interface_id;
		else
			key.node = cpu_to_be64(rdma_ah_get_dlid(from));
	}
	return key;
}

/*
 * Makes the sender of @rx the peer of @conn. Returns 0, -EEXIST if that id of
 * the peer's belongs to another conn, or -ESTALE if its QP does. The peer has
 * then forgotten that other connection (IBA 12.9.8.3), which is told so.
 */
int ibcm_claim_sender(struct ibcm_conn *conn, const struct ibcm_rx *rx)
{
	struct ibcm_key key = ibcm_sender_key(rx);
	struct ibcm_conn *stale;

	lockdep_assert_held(&conn->lock);
	guard(mutex)(&conn->dev->lock);

	if (ibcm_claim_locked(conn, &conn->name, &key))
		return -EEXIST;
	if (rx->msg.type != IBCM_SIDR_REQ) {
		key.kind = IBCM_KEY_PEER_QP;
		key.number = rx->msg.qp.qpn;
		stale = ibcm_claim_locked(conn, &conn->peer_qp, &key);
		if (stale) {
			ibcm_unclaim_locked(conn->dev, &conn->name);
			ibcm_conn_notify(stale, IBCM_NOTICE_STALE);
			return -ESTALE;
		}
	}
	conn->id.remote_id = cpu_to_be32(rx->msg.sender_id);
	return 0;
}
