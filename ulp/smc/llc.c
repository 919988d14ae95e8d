// SPDX-License-Identifier: GPL-2.0

#include <linux/bitfield.h>
#include <linux/unaligned.h>

#include "llc.h"

#define LLC_VERSION		GENMASK(7, 4)	/* 0 in version 1 */
#define LLC_TYPE		GENMASK(3, 0)
#define LLC_CLASS		GENMASK(7, 6)
#define CLASS_OPTIONAL		2		/* a receiver may drop such a message */

#define ADD_LINK_MTU		GENMASK(3, 0)
#define ADD_LINK_DIRECT		0x80
#define NO_ALTERNATE_PATH	1
#define V1_MAX_RKEYS		8

struct key_wire {
	u8 link_id;		/* in the first: how many follow */
	__be32 rkey;
	__be64 addr;
} __packed;

struct llc_wire {
	u8 version_and_type;
	union {
		struct {
			u8 len;
			u8 rejection;
		} v1;
		__be16 v2_len;
	} __packed;
	u8 flags;
	union {
		struct {
			u8 mac[ETH_ALEN];
			u8 gid[16];
			u8 qpn[3];
			u8 link_id;
			__be32 link_uid;
			u8 max_links;
			u8 max_conns;
		} __packed confirm_link;
		struct {
			u8 mac[ETH_ALEN];
			u8 reserved[2];
			u8 gid[16];
			u8 qpn[3];
			u8 link_id;
			u8 mtu;
			u8 psn[3];
		} __packed add_link;
		struct {
			u8 link_id;
			u8 nr_pairs;	/* in this message and those to come */
		} more;
		struct {
			u8 link_id;
			__be32 reason;
		} __packed delete_link;
		struct {
			u8 reserved[20];
			u8 nr_gids;
		} request_link;
		struct key_wire keys[SMC_LLC_MAX_KEYS];
		struct {
			u8 nr_rkeys;
			u8 unknown;
		} delete_rkey;
		u8 echo[16];
		u8 body[40];
	};
} __packed;

/* Follows an add link in version 2. */
struct extension_wire {
	u8 flags;
	u8 reserved;
	u8 gid[16];
	u8 reserved2[8];
	u8 nr_pairs[2];
};

static_assert(sizeof(struct llc_wire) == SMC_MSG_LEN);
static_assert(SMC_MSG_LEN + sizeof(struct extension_wire) == SMC_LLC_ADD_LEN(0));

/* Where the lists begin. Those of version 2 run on past the fixed part. */
#define MORE_PAIRS_AT		8
#define RKEYS_AT		8
#define GIDS_AT			28

static bool has_extension(const struct smc_llc *llc, u8 version)
{
	return version == SMC_V2 && llc->type == SMC_LLC_ADD_LINK &&
	       !(llc->flags & SMC_LLC_ADD_REJECTED);
}

size_t smc_llc_length(const struct smc_llc *llc, u8 version)
{
	size_t len = 0;

	if (has_extension(llc, version))
		len = SMC_LLC_ADD_LEN(llc->count);
	else if (llc->type == SMC_LLC_REQUEST_LINK)
		len = GIDS_AT + llc->count * sizeof(*llc->gids);
	else if (llc->type == SMC_LLC_DELETE_RKEY && llc->rkeys)
		len = RKEYS_AT + llc->count * sizeof(*llc->rkeys);
	return max_t(size_t, len, SMC_MSG_LEN);
}

static void build_add_link(const struct smc_llc *llc, u8 version, u8 *wire)
{
	struct extension_wire *ext = (void *)wire + SMC_MSG_LEN;
	struct llc_wire *msg = (void *)wire;

	memcpy(msg->add_link.mac, llc->end.mac, ETH_ALEN);
	memcpy(msg->add_link.gid, llc->end.gid.raw, sizeof(llc->end.gid));
	put_unaligned_be24(llc->end.qpn, msg->add_link.qpn);
	put_unaligned_be24(llc->end.psn, msg->add_link.psn);
	msg->add_link.link_id = llc->link_id;
	msg->add_link.mtu = FIELD_PREP(ADD_LINK_MTU, llc->end.mtu);
	if (version == SMC_V1 && llc->flags & SMC_LLC_ADD_REJECTED)
		msg->v1.rejection = NO_ALTERNATE_PATH;
	if (!has_extension(llc, version))
		return;

	ext->flags = llc->routed ? 0 : ADD_LINK_DIRECT;
	memcpy(ext->gid, llc->end.gid.raw, sizeof(ext->gid));
	ext->nr_pairs[llc->little_endian ? 0 : 1] = llc->count;
	if (llc->count)
		memcpy(wire + SMC_LLC_ADD_LEN(0), llc->pairs, llc->count * sizeof(*llc->pairs));
}

/* @wire has room for smc_llc_length() bytes, which is returned. */
size_t smc_llc_build(const struct smc_llc *llc, u8 version, u8 *wire)
{
	size_t len = smc_llc_length(llc, version);
	struct llc_wire *msg = memset(wire, 0, len);

	msg->version_and_type = FIELD_PREP(LLC_TYPE, llc->type);
	msg->flags = llc->flags;
	if (version == SMC_V1) {
		msg->v1.len = len;
	} else {
		msg->version_and_type |= FIELD_PREP(LLC_VERSION, SMC_V2);
		msg->v2_len = cpu_to_be16(len);
	}

	switch (llc->type) {
	case SMC_LLC_CONFIRM_LINK:
		memcpy(msg->confirm_link.mac, llc->end.mac, ETH_ALEN);
		memcpy(msg->confirm_link.gid, llc->end.gid.raw, sizeof(llc->end.gid));
		put_unaligned_be24(llc->end.qpn, msg->confirm_link.qpn);
		msg->confirm_link.link_id = llc->link_id;
		msg->confirm_link.link_uid = cpu_to_be32(llc->link_uid);
		msg->confirm_link.max_links = llc->max_links;
		msg->confirm_link.max_conns = llc->max_conns;
		break;
	case SMC_LLC_ADD_LINK:
		build_add_link(llc, version, wire);
		break;
	case SMC_LLC_ADD_LINK_MORE:
		msg->more.link_id = llc->link_id;
		msg->more.nr_pairs = llc->count + llc->pairs_left;
		if (llc->count)
			memcpy(wire + MORE_PAIRS_AT, llc->pairs, llc->count * sizeof(*llc->pairs));
		break;
	case SMC_LLC_DELETE_LINK:
		msg->delete_link.link_id = llc->link_id;
		msg->delete_link.reason = cpu_to_be32(llc->reason);
		break;
	case SMC_LLC_REQUEST_LINK:
		msg->request_link.nr_gids = llc->count;
		if (llc->count)
			memcpy(wire + GIDS_AT, llc->gids, llc->count * sizeof(*llc->gids));
		break;
	case SMC_LLC_CONFIRM_RKEY:
		for (unsigned int i = 0; i < llc->count; i++)
			msg->keys[i] = (struct key_wire) {
				.link_id = i ? llc->keys[i].link_id : llc->count - 1,
				.rkey = cpu_to_be32(llc->keys[i].rkey),
				.addr = cpu_to_be64(llc->keys[i].addr),
			};
		break;
	case SMC_LLC_DELETE_RKEY:
		msg->delete_rkey.nr_rkeys = llc->count;
		msg->delete_rkey.unknown = llc->unknown;
		if (llc->rkeys)
			memcpy(wire + RKEYS_AT, llc->rkeys, llc->count * sizeof(*llc->rkeys));
		break;
	case SMC_LLC_TEST_LINK:
		memcpy(msg->echo, llc->echo, sizeof(msg->echo));
		break;
	case SMC_LLC_IGNORABLE:
		break;
	}
	return len;
}

static int parse_add_link(const u8 *wire, size_t len, u8 version, struct smc_llc *llc)
{
	const struct extension_wire *ext = (const void *)wire + SMC_MSG_LEN;
	const struct llc_wire *msg = (const void *)wire;

	memcpy(llc->end.mac, msg->add_link.mac, ETH_ALEN);
	memcpy(llc->end.gid.raw, msg->add_link.gid, sizeof(llc->end.gid));
	llc->end.qpn = get_unaligned_be24(msg->add_link.qpn);
	llc->end.psn = get_unaligned_be24(msg->add_link.psn);
	llc->end.mtu = FIELD_GET(ADD_LINK_MTU, msg->add_link.mtu);
	llc->link_id = msg->add_link.link_id;
	if (!has_extension(llc, version) || len == SMC_MSG_LEN)
		return 0;

	/* In either byte order, a count of at most 255 leaves one byte zero. */
	if (len < SMC_LLC_ADD_LEN(0) || (ext->nr_pairs[0] && ext->nr_pairs[1]))
		return -EPROTO;
	llc->routed = !(ext->flags & ADD_LINK_DIRECT);
	llc->pairs = (const void *)wire + SMC_LLC_ADD_LEN(0);
	/* Linux counts its connections, some of which may not have a buffer yet. */
	llc->count = min_t(size_t, ext->nr_pairs[0] | ext->nr_pairs[1],
			   (len - SMC_LLC_ADD_LEN(0)) / sizeof(*llc->pairs));
	return 0;
}

static int parse_confirm_rkey(const struct llc_wire *msg, struct smc_llc *llc)
{
	llc->count = msg->keys[0].link_id + 1;
	if (llc->count > SMC_LLC_MAX_KEYS)
		return -EPROTO;
	for (unsigned int i = 0; i < llc->count; i++)
		llc->keys[i] = (struct smc_llc_key) {
			.link_id = i ? msg->keys[i].link_id : 0,
			.rkey = be32_to_cpu(msg->keys[i].rkey),
			.addr = be64_to_cpu(msg->keys[i].addr),
		};
	return 0;
}

static int parse_header(const struct llc_wire *msg, u8 version, struct smc_llc *llc)
{
	u8 wire_version = FIELD_GET(LLC_VERSION, msg->version_and_type);

	if (version == SMC_V1 ? wire_version || msg->v1.len != SMC_MSG_LEN : wire_version != SMC_V2)
		return -EPROTO;
	llc->type = FIELD_GET(LLC_TYPE, msg->version_and_type);
	llc->flags = msg->flags;
	llc->little_endian = version == SMC_V2 && be16_to_cpu(msg->v2_len) == swab16(SMC_MSG_LEN);
	return 0;
}

/*
 * @len is what arrived. Version 2's length field only tells the sender's byte
 * order, and only in a message without an extension.
 */
int smc_llc_parse(const u8 *wire, size_t len, u8 version, struct smc_llc *llc)
{
	const struct llc_wire *msg = (const void *)wire;

	memset(llc, 0, sizeof(*llc));
	if (len < SMC_MSG_LEN)
		return -EPROTO;
	if (FIELD_GET(LLC_CLASS, msg->version_and_type) == CLASS_OPTIONAL)
		return 0;
	if (parse_header(msg, version, llc))
		return -EPROTO;

	switch (llc->type) {
	case SMC_LLC_CONFIRM_LINK:
		memcpy(llc->end.mac, msg->confirm_link.mac, ETH_ALEN);
		memcpy(llc->end.gid.raw, msg->confirm_link.gid, sizeof(llc->end.gid));
		llc->end.qpn = get_unaligned_be24(msg->confirm_link.qpn);
		llc->link_id = msg->confirm_link.link_id;
		llc->link_uid = be32_to_cpu(msg->confirm_link.link_uid);
		llc->max_links = msg->confirm_link.max_links;
		llc->max_conns = msg->confirm_link.max_conns;
		return 0;
	case SMC_LLC_ADD_LINK:
		return parse_add_link(wire, len, version, llc);
	case SMC_LLC_ADD_LINK_MORE:
		llc->link_id = msg->more.link_id;
		llc->count = min_t(u8, msg->more.nr_pairs, SMC_LLC_MORE_PAIRS);
		llc->pairs_left = msg->more.nr_pairs - llc->count;
		llc->pairs = (const void *)wire + MORE_PAIRS_AT;
		return version == SMC_V1 ? 0 : -EPROTO;
	case SMC_LLC_DELETE_LINK:
		llc->link_id = msg->delete_link.link_id;
		llc->reason = be32_to_cpu(msg->delete_link.reason);
		return 0;
	case SMC_LLC_REQUEST_LINK:
		llc->count = msg->request_link.nr_gids;
		llc->gids = (const void *)wire + GIDS_AT;
		return version == SMC_V2 && smc_llc_length(llc, version) <= len ? 0 : -EPROTO;
	case SMC_LLC_CONFIRM_RKEY:
		return parse_confirm_rkey(msg, llc);
	case SMC_LLC_DELETE_RKEY:
		llc->count = msg->delete_rkey.nr_rkeys;
		llc->unknown = msg->delete_rkey.unknown;
		/* A reply may repeat the count without the keys. */
		if (llc->flags & SMC_LLC_REPLY)
			return 0;
		llc->rkeys = (const void *)wire + RKEYS_AT;
		if (version == SMC_V1 && llc->count > V1_MAX_RKEYS)
			return -EPROTO;
		return smc_llc_length(llc, version) <= len ? 0 : -EPROTO;
	case SMC_LLC_TEST_LINK:
		memcpy(llc->echo, msg->echo, sizeof(llc->echo));
		return 0;
	default:
		return -EPROTO;
	}
}

#define TO_CLIENT	BIT(SMC_CLIENT)
#define TO_SERVER	BIT(SMC_SERVER)
#define TO_EITHER	(TO_CLIENT | TO_SERVER)

static const struct {
	u8 request;
	u8 reply;
} directions[] = {
	[SMC_LLC_IGNORABLE]	= { TO_EITHER, TO_EITHER },
	[SMC_LLC_CONFIRM_LINK]	= { TO_CLIENT, TO_SERVER },
	/* In version 1, a client asks for a link by offering one. */
	[SMC_LLC_ADD_LINK]	= { TO_EITHER, TO_SERVER },
	[SMC_LLC_ADD_LINK_MORE]	= { TO_CLIENT, TO_SERVER },
	[SMC_LLC_DELETE_LINK]	= { TO_EITHER, TO_EITHER },
	[SMC_LLC_REQUEST_LINK]	= { TO_SERVER, TO_CLIENT },
	[SMC_LLC_CONFIRM_RKEY]	= { TO_EITHER, TO_EITHER },
	[SMC_LLC_TEST_LINK]	= { TO_EITHER, TO_EITHER },
	[SMC_LLC_DELETE_RKEY]	= { TO_EITHER, TO_EITHER },
};

/* Whether @role can ever be sent @llc, which comes from smc_llc_parse(). */
bool smc_llc_may_receive(const struct smc_llc *llc, enum smc_role role)
{
	return BIT(role) & (llc->flags & SMC_LLC_REPLY ? directions[llc->type].reply :
							 directions[llc->type].request);
}
