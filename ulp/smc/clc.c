// SPDX-License-Identifier: GPL-2.0

#include <linux/bitfield.h>
#include <linux/unaligned.h>

#include "clc.h"

/* "SMCR" and "SMCD" in EBCDIC open and close a message. */
#define EYE_SMCR		0xe2d4c3d9
#define EYE_SMCD		0xe2d4c3c4
#define TRAILER_LEN		4

/* header_wire.flags */
#define HDR_VERSION		GENMASK(7, 4)
#define HDR_V2_MODES		GENMASK(3, 2)	/* of a proposal */
#define HDR_FIRST_CONTACT	BIT(3)		/* of an accept or a confirm */
#define HDR_OUT_OF_SYNC		BIT(3)		/* of a decline */
#define HDR_V1_MODES		GENMASK(1, 0)

#define HIGH_NIBBLE		GENMASK(7, 4)
#define LOW_NIBBLE		GENMASK(3, 0)
#define OS_LINUX		2
#define CONTACT_DIRECT		BIT(7)

enum modes { MODES_R, MODES_D, MODES_NONE, MODES_BOTH };

struct header_wire {
	__be32 eye;
	u8 type;
	__be16 len;
	u8 flags;
} __packed;

struct proposal_wire {
	u8 peer_id[SMC_PEER_ID_LEN];
	u8 v1_gid[16];
	u8 mac[ETH_ALEN];
	__be16 v1_prefix_offset;
} __packed;

/* Follows a proposal from version 2 on. */
struct locator_wire {
	u8 ism[10];
	__be16 extension_offset;	/* from the end of this field */
} __packed;

#define LOCATOR_PADDING		28

struct extension_wire {
	u8 nr_eids;
	u8 nr_ism_gids;
	u8 reserved1;
	u8 release;			/* high nibble */
	u8 reserved2[2];
	__be16 smcd_offset;
	u8 gid[16];
	u8 max_conns;
	u8 max_links;
	__be16 features;
	u8 reserved3[12];
} __packed;

struct offer_wire {
	u8 peer_id[SMC_PEER_ID_LEN];
	u8 gid[16];
	u8 mac[ETH_ALEN];
	u8 qpn[3];
	__be32 rkey;
	u8 index;
	__be32 token;
	u8 size_and_mtu;
	u8 reserved1;
	__be64 addr;
	u8 reserved2;
	u8 psn[3];
	u8 eid[SMC_MAX_EID_LEN];
	u8 reserved3[8];
} __packed;

/* Follows an offer on first contact. */
struct contact_wire {
	u8 flags;
	u8 os_and_release;
	u8 reserved[2];
	u8 hostname[SMC_MAX_HOSTNAME_LEN];
} __packed;

/* Follows that from release 1 on. */
struct limits_wire {
	u8 max_conns;
	u8 max_links;
	__be16 features;
	u8 reserved[12];
} __packed;

/* Ends a confirm on first contact: the GIDs on which the client could have links. */
struct gid_list_wire {
	u8 count;
	u8 reserved[3];
	u8 first[16];
} __packed;

struct decline_wire {
	u8 peer_id[SMC_PEER_ID_LEN];
	__be32 reason;
	u8 os;				/* high nibble; version 2 */
	u8 reserved[3];
} __packed;

#define DECLINE_V2_PADDING	16

struct reader {
	const u8 *at;
	size_t left;
};

static const void *take(struct reader *in, size_t len)
{
	const void *part = in->at;

	if (len > in->left)
		return NULL;
	in->at += len;
	in->left -= len;
	return part;
}

static void *put(u8 **out, size_t len)
{
	void *part = memset(*out, 0, len);

	*out += len;
	return part;
}

/* Each of these appends a message's body, and returns its share of the header's flags. */

static u8 build_proposal(const struct smc_clc_proposal *proposal, u8 **out)
{
	size_t eids_len = proposal->eids.count * sizeof(struct smc_eid);
	struct proposal_wire *base = put(out, sizeof(*base));
	struct locator_wire *locator = put(out, sizeof(*locator) + LOCATOR_PADDING);
	struct extension_wire *ext = put(out, sizeof(*ext));

	memcpy(base->peer_id, proposal->peer_id, SMC_PEER_ID_LEN);
	memcpy(base->mac, proposal->mac, ETH_ALEN);
	locator->extension_offset = cpu_to_be16(LOCATOR_PADDING);
	ext->nr_eids = proposal->eids.count;
	ext->release = FIELD_PREP(HIGH_NIBBLE, proposal->terms.release);
	memcpy(ext->gid, proposal->gid.raw, sizeof(ext->gid));
	ext->max_conns = proposal->terms.max_conns;
	ext->max_links = proposal->terms.max_links;
	memcpy(put(out, eids_len), proposal->eids.eid, eids_len);

	return FIELD_PREP(HDR_V2_MODES, MODES_R) | FIELD_PREP(HDR_V1_MODES, MODES_NONE);
}

static u8 build_offer(const struct smc_clc_offer *offer, bool confirm, u8 **out)
{
	struct offer_wire *base = put(out, sizeof(*base));
	struct contact_wire *contact;

	memcpy(base->peer_id, offer->peer_id, SMC_PEER_ID_LEN);
	memcpy(base->gid, offer->end.gid.raw, sizeof(base->gid));
	memcpy(base->mac, offer->end.mac, ETH_ALEN);
	put_unaligned_be24(offer->end.qpn, base->qpn);
	put_unaligned_be24(offer->end.psn, base->psn);
	base->rkey = cpu_to_be32(offer->rmbe.rkey);
	base->index = offer->rmbe.index;
	base->token = cpu_to_be32(offer->rmbe.token);
	base->addr = cpu_to_be64(offer->rmbe.addr);
	base->size_and_mtu = FIELD_PREP(HIGH_NIBBLE, offer->rmbe.size_code) |
			     FIELD_PREP(LOW_NIBBLE, offer->end.mtu);
	memcpy(base->eid, offer->eid.text, SMC_MAX_EID_LEN);
	if (!offer->first_contact)
		return 0;

	contact = put(out, sizeof(*contact));
	contact->flags = offer->routed ? 0 : CONTACT_DIRECT;
	contact->os_and_release = FIELD_PREP(HIGH_NIBBLE, OS_LINUX) |
				  FIELD_PREP(LOW_NIBBLE, offer->terms.release);
	memcpy(contact->hostname, offer->hostname, SMC_MAX_HOSTNAME_LEN);
	if (offer->terms.release) {
		struct limits_wire *limits = put(out, sizeof(*limits));

		limits->max_conns = offer->terms.max_conns;
		limits->max_links = offer->terms.max_links;
	}
	if (confirm) {
		struct gid_list_wire *gids = put(out, sizeof(*gids));

		gids->count = 1;
		memcpy(gids->first, offer->end.gid.raw, sizeof(gids->first));
	}
	return HDR_FIRST_CONTACT;
}

static u8 build_decline(const struct smc_clc_decline *decline, u8 version, u8 **out)
{
	struct decline_wire *base = put(out, sizeof(*base));

	memcpy(base->peer_id, decline->peer_id, SMC_PEER_ID_LEN);
	base->reason = cpu_to_be32(decline->reason);
	if (version >= SMC_V2) {
		base->os = FIELD_PREP(HIGH_NIBBLE, OS_LINUX);
		put(out, DECLINE_V2_PADDING);
	}
	return decline->out_of_sync ? HDR_OUT_OF_SYNC : 0;
}

/* Returns the length. A decline may have either version; the rest are SMC-R version 2. */
size_t smc_clc_build(const struct smc_clc *clc, u8 wire[SMC_CLC_MAX_LEN])
{
	u8 *out = wire;
	struct header_wire *header = put(&out, sizeof(*header));

	if (clc->type == SMC_CLC_PROPOSAL)
		header->flags = build_proposal(&clc->proposal, &out);
	else if (clc->type == SMC_CLC_DECLINE)
		header->flags = build_decline(&clc->decline, clc->version, &out);
	else
		header->flags = build_offer(&clc->offer, clc->type == SMC_CLC_CONFIRM, &out);
	put_unaligned_be32(EYE_SMCR, put(&out, TRAILER_LEN));

	header->eye = cpu_to_be32(EYE_SMCR);
	header->type = clc->type;
	header->len = cpu_to_be16(out - wire);
	header->flags |= FIELD_PREP(HDR_VERSION, clc->version);
	return out - wire;
}

static bool is_eye_catcher(const u8 *at)
{
	return get_unaligned_be32(at) == EYE_SMCR || get_unaligned_be32(at) == EYE_SMCD;
}

/* The length of the message that starts with @header, or -EPROTO. */
int smc_clc_length(const u8 header[SMC_CLC_HEADER_LEN])
{
	const struct header_wire *hdr = (const void *)header;
	int len = be16_to_cpu(hdr->len);

	if (!is_eye_catcher(header) || !FIELD_GET(HDR_VERSION, hdr->flags) ||
	    hdr->type < SMC_CLC_PROPOSAL || hdr->type > SMC_CLC_DECLINE ||
	    len < SMC_CLC_HEADER_LEN + TRAILER_LEN || len > SMC_CLC_MAX_LEN)
		return -EPROTO;
	return len;
}

static bool has_smcr(enum modes modes)
{
	return modes == MODES_R || modes == MODES_BOTH;
}

static struct smc_terms terms_of(u8 release, u8 max_conns, u8 max_links)
{
	/* Release 0 has no such fields, and no limits to agree on. */
	if (!release)
		return (struct smc_terms) { 0, SMC_GROUP_MAX_CONNS, SMC_GROUP_MAX_LINKS };
	return (struct smc_terms) { release, max_conns, max_links };
}

static int parse_proposal(struct reader *in, u8 flags, struct smc_clc_proposal *proposal)
{
	const struct proposal_wire *base = take(in, sizeof(*base));
	const struct locator_wire *locator;
	const struct extension_wire *ext;
	const struct smc_eid *eids;

	if (!base)
		return -EPROTO;
	memcpy(proposal->peer_id, base->peer_id, SMC_PEER_ID_LEN);
	memcpy(proposal->mac, base->mac, ETH_ALEN);
	proposal->smcr_v1 = has_smcr(FIELD_GET(HDR_V1_MODES, flags));
	proposal->smcr_v2 = FIELD_GET(HDR_VERSION, flags) >= SMC_V2 &&
			    has_smcr(FIELD_GET(HDR_V2_MODES, flags));
	if (!proposal->smcr_v2)
		return 0;

	locator = take(in, sizeof(*locator));
	if (!locator || be16_to_cpu(locator->extension_offset) < LOCATOR_PADDING ||
	    !take(in, be16_to_cpu(locator->extension_offset)))
		return -EPROTO;
	ext = take(in, sizeof(*ext));
	if (!ext || ext->nr_eids > SMC_EIDS_MAX)
		return -EPROTO;
	eids = take(in, ext->nr_eids * sizeof(*eids));
	if (!eids)
		return -EPROTO;

	memcpy(proposal->gid.raw, ext->gid, sizeof(ext->gid));
	proposal->terms = terms_of(FIELD_GET(HIGH_NIBBLE, ext->release),
				   ext->max_conns, ext->max_links);
	proposal->eids.count = ext->nr_eids;
	memcpy(proposal->eids.eid, eids, ext->nr_eids * sizeof(*eids));
	return 0;
}

static int parse_contact(struct reader *in, struct smc_clc_offer *offer)
{
	const struct contact_wire *contact = take(in, sizeof(*contact));
	const struct limits_wire *limits;
	u8 release;

	if (!contact)
		return -EPROTO;
	offer->routed = !(contact->flags & CONTACT_DIRECT);
	memcpy(offer->hostname, contact->hostname, SMC_MAX_HOSTNAME_LEN);

	release = FIELD_GET(LOW_NIBBLE, contact->os_and_release);
	if (!release) {
		offer->terms = terms_of(0, 0, 0);
		return 0;
	}
	limits = take(in, sizeof(*limits));
	if (!limits)
		return -EPROTO;
	offer->terms = terms_of(release, limits->max_conns, limits->max_links);
	return 0;
}

static int parse_offer(struct reader *in, u8 flags, struct smc_clc_offer *offer)
{
	const struct offer_wire *base;

	if (FIELD_GET(HDR_VERSION, flags) != SMC_V2 || FIELD_GET(HDR_V1_MODES, flags) != MODES_R)
		return 0;
	base = take(in, sizeof(*base));
	if (!base)
		return -EPROTO;

	offer->smcr_v2 = true;
	offer->first_contact = flags & HDR_FIRST_CONTACT;
	memcpy(offer->peer_id, base->peer_id, SMC_PEER_ID_LEN);
	memcpy(offer->end.gid.raw, base->gid, sizeof(base->gid));
	memcpy(offer->end.mac, base->mac, ETH_ALEN);
	offer->end.qpn = get_unaligned_be24(base->qpn);
	offer->end.psn = get_unaligned_be24(base->psn);
	offer->end.mtu = FIELD_GET(LOW_NIBBLE, base->size_and_mtu);
	offer->rmbe = (struct smc_rmbe) {
		.addr = be64_to_cpu(base->addr),
		.rkey = be32_to_cpu(base->rkey),
		.token = be32_to_cpu(base->token),
		.index = base->index,
		.size_code = FIELD_GET(HIGH_NIBBLE, base->size_and_mtu),
	};
	memcpy(offer->eid.text, base->eid, SMC_MAX_EID_LEN);
	return offer->first_contact ? parse_contact(in, offer) : 0;
}

static int parse_decline(struct reader *in, u8 flags, struct smc_clc_decline *decline)
{
	const struct decline_wire *base = take(in, sizeof(*base));

	if (!base)
		return -EPROTO;
	decline->out_of_sync = flags & HDR_OUT_OF_SYNC;
	memcpy(decline->peer_id, base->peer_id, SMC_PEER_ID_LEN);
	decline->reason = be32_to_cpu(base->reason);
	return 0;
}

/* Returns 0 or -EPROTO. Parts that we have no use for, or that later releases add, are skipped. */
int smc_clc_parse(const u8 *wire, size_t len, struct smc_clc *clc)
{
	const struct header_wire *header = (const void *)wire;
	struct reader in;

	if (len < SMC_CLC_HEADER_LEN || smc_clc_length(wire) != len ||
	    !is_eye_catcher(wire + len - TRAILER_LEN))
		return -EPROTO;
	in.at = wire + SMC_CLC_HEADER_LEN;
	in.left = len - SMC_CLC_HEADER_LEN - TRAILER_LEN;

	memset(clc, 0, sizeof(*clc));
	clc->type = header->type;
	clc->version = FIELD_GET(HDR_VERSION, header->flags);
	if (clc->type == SMC_CLC_PROPOSAL)
		return parse_proposal(&in, header->flags, &clc->proposal);
	if (clc->type == SMC_CLC_DECLINE)
		return parse_decline(&in, header->flags, &clc->decline);
	return parse_offer(&in, header->flags, &clc->offer);
}

static int check_terms(const struct smc_terms *terms)
{
	if (terms->release > SMC_RELEASE)
		return SMC_REASON_RELEASE;
	if (terms->max_conns < SMC_GROUP_MIN_CONNS)
		return SMC_REASON_MAX_CONNS;
	if (!terms->max_links || terms->max_links > SMC_GROUP_MAX_LINKS)
		return SMC_REASON_MAX_LINKS;
	return 0;
}

int smc_clc_check_proposal(const struct smc_clc_proposal *proposal, struct smc_terms *agreed)
{
	if (!proposal->smcr_v2)
		return proposal->smcr_v1 ? SMC_REASON_VERSION : SMC_REASON_NO_ISM_DEVICE;
	if (!proposal->eids.count)
		return SMC_REASON_NO_EID;

	agreed->release = min(proposal->terms.release, SMC_RELEASE);
	agreed->max_conns = min(proposal->terms.max_conns, SMC_GROUP_MAX_CONNS);
	agreed->max_links = min(proposal->terms.max_links, SMC_GROUP_MAX_LINKS);
	return check_terms(agreed);
}

int smc_clc_check_offer(const struct smc_clc_offer *offer)
{
	const struct smc_rmbe *rmbe = &offer->rmbe;
	u64 end;

	if (!offer->smcr_v2)
		return SMC_REASON_MODE;
	if (!rmbe->index ||
	    check_add_overflow(rmbe->addr, (u64)rmbe->index * smc_buf_size(rmbe->size_code), &end))
		return SMC_REASON_PEER_BUFFER;
	if (!offer->first_contact)
		return 0;

	/* Queue pairs 0 and 1 are for management. */
	if (offer->end.qpn < 2 || offer->end.mtu < IB_MTU_256 || offer->end.mtu > IB_MTU_4096)
		return SMC_REASON_LINK_SETUP;
	return check_terms(&offer->terms);
}
