/* SPDX-License-Identifier: GPL-2.0 */
/* Link layer control messages (RFC 7609, A.3, and version 2). */
#ifndef _VERBENA_SMC_LLC_H
#define _VERBENA_SMC_LLC_H

#include "smc.h"

#define SMC_LLC_MAX_LEN		8192	/* with extensions */
#define SMC_LLC_MAX_PAIRS	255	/* for one new link */
#define SMC_LLC_MORE_PAIRS	2	/* in one continuation */
#define SMC_LLC_MAX_KEYS	3	/* in a confirm rkey */
#define SMC_LLC_ADD_LEN(pairs)	(SMC_MSG_LEN + 28 + (pairs) * sizeof(struct smc_llc_pair))

enum smc_llc_type {
	SMC_LLC_IGNORABLE	= 0,	/* no type of the wire's */
	SMC_LLC_CONFIRM_LINK	= 1,
	SMC_LLC_ADD_LINK	= 2,
	SMC_LLC_ADD_LINK_MORE	= 3,	/* the continuation; version 1 */
	SMC_LLC_DELETE_LINK	= 4,
	SMC_LLC_REQUEST_LINK	= 5,	/* version 2 */
	SMC_LLC_CONFIRM_RKEY	= 6,
	SMC_LLC_TEST_LINK	= 7,
	SMC_LLC_DELETE_RKEY	= 9,
};

/* smc_llc.flags. All but the first belong to one type of message. */
#define SMC_LLC_REPLY		0x80
#define SMC_LLC_NO_EYE_CATCHER	0x03	/* confirm link: buffers hold data from their first byte */
#define SMC_LLC_ADD_REJECTED	0x40
#define SMC_LLC_DELETE_ALL	0x40
#define SMC_LLC_DELETE_ORDERLY	0x20
#define SMC_LLC_RKEY_REFUSED	0x20

/* smc_llc.reason */
#define SMC_LLC_LOST_PATH	0x00010000
#define SMC_LLC_OPERATOR	0x00020000
#define SMC_LLC_PROGRAM		0x00030000
#define SMC_LLC_VIOLATION	0x00040000
#define SMC_LLC_NOT_NEEDED	0x00050000
#define SMC_LLC_UNKNOWN_LINK	0x00100000

/* A buffer on a new link, named by its key on the link that carries the message. */
struct smc_llc_pair {
	__be32 known;
	__be32 rkey;
	__be64 addr;
} __packed;

struct smc_llc_rkey {
	__be32 rkey;
} __packed;

/* A buffer on one link. A message's first is on the link that carries it, and has no id. */
struct smc_llc_key {
	u8 link_id;
	u32 rkey;
	u64 addr;
};

struct smc_llc {
	enum smc_llc_type type;
	u8 flags;
	/* Linux writes version 2's lengths and its count of pairs in its own byte order. */
	bool little_endian;

	u8 link_id;			/* confirm, add and delete link, and the continuation */
	struct smc_endpoint end;	/* confirm and add link */
	u32 link_uid;			/* confirm link, as are the next two */
	u8 max_links;
	u8 max_conns;
	bool routed;			/* add link, version 2 */
	u8 pairs_left;			/* the continuation: those to come after it */
	u32 reason;			/* delete link */
	u8 unknown;			/* delete rkey's reply: a mask, or in version 2 a count */
	u8 echo[16];			/* test link */

	/* The length of whichever list the type has. A parsed one points into the message. */
	unsigned int count;
	union {
		struct smc_llc_key keys[SMC_LLC_MAX_KEYS];	/* confirm rkey */
		const struct smc_llc_pair *pairs;	/* add link in version 2; continuation */
		const struct smc_llc_rkey *rkeys;	/* delete rkey; may be NULL in a reply */
		const u8 (*gids)[16];			/* request link */
	};
};

size_t smc_llc_length(const struct smc_llc *llc, u8 version);
size_t smc_llc_build(const struct smc_llc *llc, u8 version, u8 *wire);
int smc_llc_parse(const u8 *wire, size_t len, u8 version, struct smc_llc *llc);
bool smc_llc_may_receive(const struct smc_llc *llc, enum smc_role role);

#endif
