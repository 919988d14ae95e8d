/* SPDX-License-Identifier: GPL-2.0 */
/* Connection layer control: the handshake's messages (RFC 7609, A.2, and version 2). */
#ifndef _VERBENA_SMC_CLC_H
#define _VERBENA_SMC_CLC_H

#include "fallback.h"
#include "prefix.h"

#define SMC_CLC_HEADER_LEN	8
#define SMC_CLC_MAX_LEN		1024	/* a proposal with every option is 652 bytes */
#define SMC_CLC_GIDS_MAX	8

enum smc_clc_type {
	SMC_CLC_PROPOSAL = 1,
	SMC_CLC_ACCEPT,
	SMC_CLC_CONFIRM,
	SMC_CLC_DECLINE,
};

struct smc_clc_proposal {
	bool smcr_v1;
	bool smcr_v2;
	bool smcd_v1;			/* these two are read, and never sent */
	bool smcd_v2;
	u8 peer_id[SMC_PEER_ID_LEN];
	u8 mac[ETH_ALEN];

	union ib_gid v1_gid;
	struct smc_prefixes prefixes;

	union ib_gid v2_gid;
	struct smc_terms terms;
	struct smc_eids eids;
};

/* An Accept or a Confirm. Unless it is for SMC-R, all of it is zero. */
struct smc_clc_offer {
	u8 version;			/* of SMC-R */
	bool first_contact;
	u8 peer_id[SMC_PEER_ID_LEN];
	struct smc_endpoint end;
	struct smc_rmbe rmbe;
	struct smc_terms terms;		/* on first contact */

	/* In version 2 only, and all but the EID on first contact only: */
	struct smc_eid eid;
	bool routed;
	u8 os;
	u8 hostname[SMC_MAX_HOSTNAME_LEN];
	/* Where the client could have links. They are sent, and never read. */
	u8 nr_gids;
	union ib_gid gids[SMC_CLC_GIDS_MAX];
};

struct smc_clc_decline {
	bool out_of_sync;
	u8 peer_id[SMC_PEER_ID_LEN];
	u32 reason;
	enum smc_cause cause;		/* in version 2, from Verbena; may be one that we lack */
};

struct smc_clc {
	enum smc_clc_type type;
	u8 version;
	union {
		struct smc_clc_proposal proposal;
		struct smc_clc_offer offer;
		struct smc_clc_decline decline;
	};
};

/* What holds where release 1 has not negotiated anything else. */
static inline struct smc_terms smc_default_terms(void)
{
	return (struct smc_terms) {
		.max_conns = SMC_GROUP_MAX_CONNS,
		.max_links = SMC_GROUP_MAX_LINKS,
	};
}

size_t smc_clc_build(const struct smc_clc *clc, u8 wire[SMC_CLC_MAX_LEN]);
bool smc_clc_may_begin(const u8 *wire, size_t len);
int smc_clc_length(const u8 header[SMC_CLC_HEADER_LEN]);
int smc_clc_parse(const u8 *wire, size_t len, struct smc_clc *clc);

#endif
