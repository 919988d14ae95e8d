/* SPDX-License-Identifier: GPL-2.0 */
/* Link layer control messages (RFC 7609, A.3), as version 2 has them. */
#ifndef _VERBENA_SMC_LLC_H
#define _VERBENA_SMC_LLC_H

#include "smc.h"

#define SMC_LLC_MAX_LEN		8192	/* with extensions */

enum smc_llc_type {
	SMC_LLC_CONFIRM_LINK	= 1,
	SMC_LLC_ADD_LINK	= 2,
	SMC_LLC_DELETE_LINK	= 4,
	SMC_LLC_REQUEST_LINK	= 5,
	SMC_LLC_CONFIRM_RKEY	= 6,
	SMC_LLC_TEST_LINK	= 7,
	SMC_LLC_DELETE_RKEY	= 9,
	SMC_LLC_TYPE_COUNT,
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
#define SMC_LLC_UNKNOWN_LINK	0x00100000

struct smc_llc {
	enum smc_llc_type type;
	u8 flags;
	u8 link_id;			/* confirm, add and delete link */
	struct smc_endpoint end;	/* confirm and add link */
	u32 link_uid;			/* confirm link, as are the next two */
	u8 max_links;
	u8 max_conns;
	u32 reason;			/* delete link */
	u32 rkey;			/* confirm rkey; the first of delete rkey */
	u64 addr;			/* confirm rkey */
	u8 echo[16];			/* test link */
};

void smc_llc_build(const struct smc_llc *llc, u8 wire[SMC_MSG_LEN]);
int smc_llc_parse(const u8 *wire, size_t len, struct smc_llc *llc);

/* What a message means to a group whose only link is @link_id. */
enum smc_llc_verdict {
	SMC_LLC_IS_VIOLATION,
	SMC_LLC_IS_IGNORED,
	SMC_LLC_IS_ANSWERED,		/* send @answer */
	SMC_LLC_IS_LINK_CONFIRMATION,	/* for the handshake of the first contact */
	SMC_LLC_IS_TEST_REPLY,
	SMC_LLC_IS_RKEY_REPLY,
	SMC_LLC_IS_GOODBYE,		/* the peer gives up the group */
};

enum smc_llc_verdict smc_llc_judge(const struct smc_llc *llc, enum smc_role role, u8 link_id,
				   struct smc_llc *answer);

#endif
