// SPDX-License-Identifier: GPL-2.0

#include <linux/bitfield.h>
#include <linux/unaligned.h>

#include "llc.h"

#define LLC_VERSION		GENMASK(7, 4)
#define LLC_TYPE		GENMASK(3, 0)
#define ADD_LINK_MTU		GENMASK(3, 0)

#define OTHER_LINK_RKEYS_MAX	2
#define DELETE_RKEY_HEADER_LEN	8

struct llc_wire {
	u8 version_and_type;
	__be16 len;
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
			__be32 reason;
		} __packed delete_link;
		struct {
			u8 nr_other_links;
			__be32 rkey;
			__be64 addr;
		} __packed confirm_rkey;
		struct {
			u8 nr_rkeys;
			u8 nr_unknown;
			u8 reserved[2];
			__be32 rkey;
		} __packed delete_rkey;
		u8 echo[16];
		u8 body[40];
	};
} __packed;

static_assert(sizeof(struct llc_wire) == SMC_MSG_LEN);

void smc_llc_build(const struct smc_llc *llc, u8 wire[SMC_MSG_LEN])
{
	struct llc_wire *msg = memset(wire, 0, SMC_MSG_LEN);

	msg->version_and_type = FIELD_PREP(LLC_VERSION, SMC_V2) | FIELD_PREP(LLC_TYPE, llc->type);
	msg->len = cpu_to_be16(SMC_MSG_LEN);
	msg->flags = llc->flags;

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
		memcpy(msg->add_link.mac, llc->end.mac, ETH_ALEN);
		memcpy(msg->add_link.gid, llc->end.gid.raw, sizeof(llc->end.gid));
		put_unaligned_be24(llc->end.qpn, msg->add_link.qpn);
		put_unaligned_be24(llc->end.psn, msg->add_link.psn);
		msg->add_link.link_id = llc->link_id;
		msg->add_link.mtu = FIELD_PREP(ADD_LINK_MTU, llc->end.mtu);
		break;
	case SMC_LLC_DELETE_LINK:
		msg->delete_link.link_id = llc->link_id;
		msg->delete_link.reason = cpu_to_be32(llc->reason);
		break;
	case SMC_LLC_CONFIRM_RKEY:
		msg->confirm_rkey.rkey = cpu_to_be32(llc->rkey);
		msg->confirm_rkey.addr = cpu_to_be64(llc->addr);
		break;
	case SMC_LLC_DELETE_RKEY:
		msg->delete_rkey.nr_rkeys = 1;
		msg->delete_rkey.rkey = cpu_to_be32(llc->rkey);
		break;
	case SMC_LLC_TEST_LINK:
		memcpy(msg->echo, llc->echo, sizeof(msg->echo));
		break;
	default:
		break;
	}
}

/*
 * @len is what arrived, and only the first SMC_MSG_LEN bytes of it are read.
 * The length field goes unused: Linux fills it in its own byte order.
 */
int smc_llc_parse(const u8 *wire, size_t len, struct smc_llc *llc)
{
	const struct llc_wire *msg = (const void *)wire;

	if (len < SMC_MSG_LEN || FIELD_GET(LLC_VERSION, msg->version_and_type) != SMC_V2)
		return -EPROTO;

	memset(llc, 0, sizeof(*llc));
	llc->type = FIELD_GET(LLC_TYPE, msg->version_and_type);
	llc->flags = msg->flags;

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
		memcpy(llc->end.mac, msg->add_link.mac, ETH_ALEN);
		memcpy(llc->end.gid.raw, msg->add_link.gid, sizeof(llc->end.gid));
		llc->end.qpn = get_unaligned_be24(msg->add_link.qpn);
		llc->end.psn = get_unaligned_be24(msg->add_link.psn);
		llc->end.mtu = FIELD_GET(ADD_LINK_MTU, msg->add_link.mtu);
		llc->link_id = msg->add_link.link_id;
		return 0;
	case SMC_LLC_DELETE_LINK:
		llc->link_id = msg->delete_link.link_id;
		llc->reason = be32_to_cpu(msg->delete_link.reason);
		return 0;
	case SMC_LLC_CONFIRM_RKEY:
		llc->rkey = be32_to_cpu(msg->confirm_rkey.rkey);
		llc->addr = be64_to_cpu(msg->confirm_rkey.addr);
		return msg->confirm_rkey.nr_other_links > OTHER_LINK_RKEYS_MAX ? -EPROTO : 0;
	case SMC_LLC_DELETE_RKEY:
		llc->rkey = be32_to_cpu(msg->delete_rkey.rkey);
		/* A reply repeats the count without the keys. */
		if (!(llc->flags & SMC_LLC_REPLY) &&
		    DELETE_RKEY_HEADER_LEN + msg->delete_rkey.nr_rkeys * sizeof(__be32) > len)
			return -EPROTO;
		return 0;
	case SMC_LLC_TEST_LINK:
		memcpy(llc->echo, msg->echo, sizeof(llc->echo));
		return 0;
	case SMC_LLC_REQUEST_LINK:
		return 0;
	default:
		return -EPROTO;
	}
}

enum reaction {
	VIOLATION,
	IGNORE,
	AGREE,
	REJECT_LINK,
	WITHDRAW_LINK,
	DELETE_LINK,
	CONFIRM_LINK,
	TEST_REPLY,
	RKEY_REPLY,
};

/*
 * With one link, the key in a connection's Accept or Confirm is all that we
 * need of the peer's buffers, so we agree to rkey requests and record nothing.
 */
static const struct {
	u8 request[2];		/* enum reaction, by our role */
	u8 reply[2];
} reactions[SMC_LLC_TYPE_COUNT] = {
	/*			     request to client, server	  reply to client, server */
	[SMC_LLC_CONFIRM_LINK]	= { { CONFIRM_LINK, VIOLATION },  { VIOLATION, CONFIRM_LINK } },
	[SMC_LLC_ADD_LINK]	= { { REJECT_LINK, REJECT_LINK }, { VIOLATION, WITHDRAW_LINK } },
	[SMC_LLC_DELETE_LINK]	= { { DELETE_LINK, DELETE_LINK }, { IGNORE, IGNORE } },
	[SMC_LLC_REQUEST_LINK]	= { { VIOLATION, AGREE },	  { VIOLATION, VIOLATION } },
	[SMC_LLC_CONFIRM_RKEY]	= { { AGREE, AGREE },		  { RKEY_REPLY, RKEY_REPLY } },
	[SMC_LLC_TEST_LINK]	= { { AGREE, AGREE },		  { TEST_REPLY, TEST_REPLY } },
	[SMC_LLC_DELETE_RKEY]	= { { AGREE, AGREE },		  { RKEY_REPLY, RKEY_REPLY } },
};

/* @llc comes from smc_llc_parse(). */
enum smc_llc_verdict smc_llc_judge(const struct smc_llc *llc, enum smc_role role, u8 link_id,
				   struct smc_llc *answer)
{
	const u8 *by_role = llc->flags & SMC_LLC_REPLY ? reactions[llc->type].reply :
							 reactions[llc->type].request;

	*answer = *llc;
	answer->flags = SMC_LLC_REPLY;

	switch (by_role[role]) {
	case IGNORE:
		return SMC_LLC_IS_IGNORED;
	case AGREE:
		return SMC_LLC_IS_ANSWERED;
	case REJECT_LINK:
		answer->flags |= SMC_LLC_ADD_REJECTED;
		return SMC_LLC_IS_ANSWERED;
	case WITHDRAW_LINK:
		if (llc->flags & SMC_LLC_ADD_REJECTED)
			return SMC_LLC_IS_IGNORED;
		*answer = (struct smc_llc) {
			.type = SMC_LLC_DELETE_LINK,
			.link_id = llc->link_id,
			.reason = SMC_LLC_LOST_PATH,
		};
		return SMC_LLC_IS_ANSWERED;
	case DELETE_LINK:
		if (llc->flags & SMC_LLC_DELETE_ALL || llc->link_id == link_id)
			return SMC_LLC_IS_GOODBYE;
		answer->reason = SMC_LLC_UNKNOWN_LINK;
		return SMC_LLC_IS_ANSWERED;
	case CONFIRM_LINK:
		return SMC_LLC_IS_LINK_CONFIRMATION;
	case TEST_REPLY:
		return SMC_LLC_IS_TEST_REPLY;
	case RKEY_REPLY:
		return SMC_LLC_IS_RKEY_REPLY;
	default:
		return SMC_LLC_IS_VIOLATION;
	}
}
