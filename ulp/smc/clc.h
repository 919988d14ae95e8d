/* SPDX-License-Identifier: GPL-2.0 */
/* Connection layer control: the handshake's messages (RFC 7609, A.2, and version 2). */
#ifndef _VERBENA_SMC_CLC_H
#define _VERBENA_SMC_CLC_H

#include "smc.h"

#define SMC_CLC_HEADER_LEN	8
#define SMC_CLC_MAX_LEN		1024	/* a proposal with every option is 652 bytes */

enum smc_clc_type {
	SMC_CLC_PROPOSAL = 1,
	SMC_CLC_ACCEPT,
	SMC_CLC_CONFIRM,
	SMC_CLC_DECLINE,
};

/* The GID, terms and EIDs are those of SMC-R version 2. */
struct smc_clc_proposal {
	bool smcr_v1;
	bool smcr_v2;
	u8 peer_id[SMC_PEER_ID_LEN];
	u8 mac[ETH_ALEN];
	union ib_gid gid;
	struct smc_terms terms;
	struct smc_eids eids;
};

/* An Accept or a Confirm. Unless it is for SMC-R version 2, all of it is zero. */
struct smc_clc_offer {
	bool smcr_v2;
	bool first_contact;
	u8 peer_id[SMC_PEER_ID_LEN];
	struct smc_endpoint end;
	struct smc_rmbe rmbe;
	struct smc_eid eid;
	/* On first contact only: */
	bool routed;
	struct smc_terms terms;
	u8 hostname[SMC_MAX_HOSTNAME_LEN];
};

struct smc_clc_decline {
	bool out_of_sync;
	u8 peer_id[SMC_PEER_ID_LEN];
	u32 reason;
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

size_t smc_clc_build(const struct smc_clc *clc, u8 wire[SMC_CLC_MAX_LEN]);
int smc_clc_length(const u8 header[SMC_CLC_HEADER_LEN]);
int smc_clc_parse(const u8 *wire, size_t len, struct smc_clc *clc);

/* These return 0, or the enum smc_reason for which a well-formed message is of no use. */
int smc_clc_check_proposal(const struct smc_clc_proposal *proposal, struct smc_terms *agreed);
int smc_clc_check_offer(const struct smc_clc_offer *offer);

#endif
