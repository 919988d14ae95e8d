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
	__be16 prefixes_offset;		/* from the end of this field */
} __packed;

/* Follows a proposal from version 2 on. */
struct locator_wire {
	u8 ism[10];
	__be16 extension_offset;	/* from the end of this field */
} __packed;

#define LOCATOR_PADDING		28

/* For version 1. Each IPv6 prefix follows as a struct smc_ipv6_prefix. */
struct prefixes_wire {
	__be32 subnet;
	u8 subnet_len;
	u8 reserved[2];
	u8 nr_ipv6;
} __packed;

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
} __packed;

/* Follows an offer in version 2. */
struct eid_wire {
	struct smc_eid eid;
	u8 reserved[8];
} __packed;

/* Follows that on first contact. */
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

/* Follows those in a confirm, with so many GIDs after it. */
struct gid_list_wire {
	u8 count;
	u8 reserved[3];
} __packed;

struct decline_wire {
	u8 peer_id[SMC_PEER_ID_LEN];
	__be32 reason;
	u8 os;				/* high nibble; version 2 */
	u8 reserved[3];
} __packed;

/* Follows a decline in version 2. Linux sends zeros, and reads none of them. */
struct diagnoses_wire {
	__be32 others[3];
	__be16 tag;
	__be16 cause;
} __packed;

#define TAG_VERBENA		0x5642		/* "VB" */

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

static void put_bytes(u8 **out, const void *bytes, size_t len)
{
	memcpy(put(out, len), bytes, len);
}

static void build_prefixes(const struct smc_prefixes *prefixes, u8 **out)
{
	struct prefixes_wire *area = put(out, sizeof(*area));

	area->subnet = prefixes->subnet;
	area->subnet_len = prefixes->subnet_len;
	area->nr_ipv6 = prefixes->nr_ipv6;
	put_bytes(out, prefixes->ipv6, prefixes->nr_ipv6 * sizeof(*prefixes->ipv6));
}

static void build_extension(const struct smc_clc_proposal *proposal, u8 **out)
{
	struct extension_wire *ext = put(out, sizeof(*ext));

	ext->nr_eids = proposal->eids.count;
	ext->release = FIELD_PREP(HIGH_NIBBLE, proposal->terms.release);
	memcpy(ext->gid, proposal->v2_gid.raw, sizeof(ext->gid));
	ext->max_conns = proposal->terms.max_conns;
	ext->max_links = proposal->terms.max_links;
	put_bytes(out, proposal->eids.eid, proposal->eids.count * sizeof(struct smc_eid));
}

/* Each of the next three appends a message's body, and returns its share of the header's flags. */

static u8 build_proposal(const struct smc_clc_proposal *proposal, u8 **out)
{
	struct proposal_wire *base = put(out, sizeof(*base));
	struct locator_wire *locator = put(out, sizeof(*locator) + LOCATOR_PADDING);

	memcpy(base->peer_id, proposal->peer_id, SMC_PEER_ID_LEN);
	memcpy(base->mac, proposal->mac, ETH_ALEN);
	if (proposal->smcr_v1) {
		memcpy(base->v1_gid, proposal->v1_gid.raw, sizeof(base->v1_gid));
		base->prefixes_offset = cpu_to_be16(*out - (u8 *)(base + 1));
		build_prefixes(&proposal->prefixes, out);
	}
	if (proposal->smcr_v2) {
		locator->extension_offset = cpu_to_be16(*out - (u8 *)(locator + 1));
		build_extension(proposal, out);
	}
	return FIELD_PREP(HDR_V2_MODES, proposal->smcr_v2 ? MODES_R : MODES_NONE) |
	       FIELD_PREP(HDR_V1_MODES, proposal->smcr_v1 ? MODES_R : MODES_NONE);
}

static void build_contact(const struct smc_clc_offer *offer, bool confirm, u8 **out)
{
	struct contact_wire *contact = put(out, sizeof(*contact));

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

		gids->count = offer->nr_gids;
		put_bytes(out, offer->gids, offer->nr_gids * sizeof(*offer->gids));
	}
}

static u8 build_offer(const struct smc_clc_offer *offer, bool confirm, u8 **out)
{
	struct offer_wire *base = put(out, sizeof(*base));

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
	if (offer->version >= SMC_V2) {
		struct eid_wire *eid = put(out, sizeof(*eid));

		eid->eid = offer->eid;
		if (offer->first_contact)
			build_contact(offer, confirm, out);
	}
	return offer->first_contact ? HDR_FIRST_CONTACT : 0;
}

static u8 build_decline(const struct smc_clc_decline *decline, u8 version, u8 **out)
{
	struct decline_wire *base = put(out, sizeof(*base));

	memcpy(base->peer_id, decline->peer_id, SMC_PEER_ID_LEN);
	base->reason = cpu_to_be32(decline->reason);
	if (version >= SMC_V2) {
		struct diagnoses_wire *more = put(out, sizeof(*more));

		base->os = FIELD_PREP(HIGH_NIBBLE, OS_LINUX);
		more->tag = cpu_to_be16(decline->cause ? TAG_VERBENA : 0);
		more->cause = cpu_to_be16(decline->cause);
	}
	return decline->out_of_sync ? HDR_OUT_OF_SYNC : 0;
}

/* Returns the length. A proposal has the layout of version 2, whichever versions it offers. */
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

/* Whether a message can begin with these @len bytes, as far as the eye catcher tells. */
bool smc_clc_may_begin(const u8 *wire, size_t len)
{
	const __be32 smcr = cpu_to_be32(EYE_SMCR), smcd = cpu_to_be32(EYE_SMCD);

	len = min(len, sizeof(smcr));
	return !memcmp(wire, &smcr, len) || !memcmp(wire, &smcd, len);
}

static bool is_eye_catcher(const u8 *at)
{
	return smc_clc_may_begin(at, TRAILER_LEN);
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

static bool has_smcd(enum modes modes)
{
	return modes == MODES_D || modes == MODES_BOTH;
}

static struct smc_terms terms_of(u8 release, u8 max_conns, u8 max_links)
{
	return release ? (struct smc_terms) {
		.release = release,
		.max_conns = max_conns,
		.max_links = max_links,
	} : smc_default_terms();
}

static int parse_prefixes(struct reader in, size_t offset, struct smc_prefixes *prefixes)
{
	const struct prefixes_wire *area = take(&in, offset) ? take(&in, sizeof(*area)) : NULL;
	const struct smc_ipv6_prefix *ipv6;

	if (!area || area->nr_ipv6 > SMC_IPV6_PREFIXES_MAX)
		return -EPROTO;
	ipv6 = take(&in, area->nr_ipv6 * sizeof(*ipv6));
	if (!ipv6)
		return -EPROTO;

	prefixes->subnet = area->subnet;
	prefixes->subnet_len = area->subnet_len;
	prefixes->nr_ipv6 = area->nr_ipv6;
	memcpy(prefixes->ipv6, ipv6, area->nr_ipv6 * sizeof(*ipv6));
	return 0;
}

static int parse_extension(struct reader in, struct smc_clc_proposal *proposal)
{
	const struct locator_wire *locator = take(&in, sizeof(*locator));
	const struct extension_wire *ext;
	const struct smc_eid *eids;

	if (!locator || be16_to_cpu(locator->extension_offset) < LOCATOR_PADDING ||
	    !take(&in, be16_to_cpu(locator->extension_offset)))
		return -EPROTO;
	ext = take(&in, sizeof(*ext));
	if (!ext || ext->nr_eids > SMC_EIDS_MAX)
		return -EPROTO;
	eids = take(&in, ext->nr_eids * sizeof(*eids));
	if (!eids)
		return -EPROTO;

	memcpy(proposal->v2_gid.raw, ext->gid, sizeof(ext->gid));
	proposal->terms = terms_of(FIELD_GET(HIGH_NIBBLE, ext->release),
				   ext->max_conns, ext->max_links);
	proposal->eids.count = ext->nr_eids;
	memcpy(proposal->eids.eid, eids, ext->nr_eids * sizeof(*eids));
	return 0;
}

static int parse_proposal(struct reader *in, u8 flags, struct smc_clc_proposal *proposal)
{
	const struct proposal_wire *base = take(in, sizeof(*base));
	enum modes v1 = FIELD_GET(HDR_V1_MODES, flags);
	enum modes v2 = FIELD_GET(HDR_V2_MODES, flags);

	if (!base)
		return -EPROTO;
	if (FIELD_GET(HDR_VERSION, flags) < SMC_V2)
		v2 = MODES_NONE;
	proposal->smcr_v1 = has_smcr(v1);
	proposal->smcr_v2 = has_smcr(v2);
	proposal->smcd_v1 = has_smcd(v1);
	proposal->smcd_v2 = has_smcd(v2);
	memcpy(proposal->peer_id, base->peer_id, SMC_PEER_ID_LEN);
	memcpy(proposal->mac, base->mac, ETH_ALEN);
	memcpy(proposal->v1_gid.raw, base->v1_gid, sizeof(base->v1_gid));

	if (v1 != MODES_NONE &&
	    parse_prefixes(*in, be16_to_cpu(base->prefixes_offset), &proposal->prefixes))
		return -EPROTO;
	return proposal->smcr_v2 ? parse_extension(*in, proposal) : 0;
}

static int parse_contact(struct reader *in, struct smc_clc_offer *offer)
{
	const struct contact_wire *contact = take(in, sizeof(*contact));
	const struct limits_wire *limits;
	u8 release;

	if (!contact)
		return -EPROTO;
	offer->routed = !(contact->flags & CONTACT_DIRECT);
	offer->os = FIELD_GET(HIGH_NIBBLE, contact->os_and_release);
	memcpy(offer->hostname, contact->hostname, SMC_MAX_HOSTNAME_LEN);

	release = FIELD_GET(LOW_NIBBLE, contact->os_and_release);
	if (!release)
		return 0;
	limits = take(in, sizeof(*limits));
	if (!limits)
		return -EPROTO;
	offer->terms = terms_of(release, limits->max_conns, limits->max_links);
	return 0;
}

static int parse_offer(struct reader *in, u8 flags, struct smc_clc_offer *offer)
{
	const struct offer_wire *base;
	const struct eid_wire *eid;

	if (FIELD_GET(HDR_VERSION, flags) > SMC_V2 || FIELD_GET(HDR_V1_MODES, flags) != MODES_R)
		return 0;
	base = take(in, sizeof(*base));
	if (!base)
		return -EPROTO;

	offer->version = FIELD_GET(HDR_VERSION, flags);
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
	offer->terms = smc_default_terms();
	if (offer->version == SMC_V1)
		return 0;

	eid = take(in, sizeof(*eid));
	if (!eid)
		return -EPROTO;
	offer->eid = eid->eid;
	return offer->first_contact ? parse_contact(in, offer) : 0;
}

static int parse_decline(struct reader *in, u8 flags, struct smc_clc_decline *decline)
{
	const struct decline_wire *base = take(in, sizeof(*base));
	const struct diagnoses_wire *more = take(in, sizeof(*more));

	if (!base)
		return -EPROTO;
	decline->out_of_sync = flags & HDR_OUT_OF_SYNC;
	memcpy(decline->peer_id, base->peer_id, SMC_PEER_ID_LEN);
	decline->reason = be32_to_cpu(base->reason);
	if (more && be16_to_cpu(more->tag) == TAG_VERBENA)
		decline->cause = be16_to_cpu(more->cause);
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
