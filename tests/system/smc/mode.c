// SPDX-License-Identifier: GPL-2.0

#include <err.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <linux/smc_diag.h>
#include <linux/sock_diag.h>

#include "../../../tools/smcctl/smcctl.h"
#include "mode.h"

struct search {
	ino_t inode;
	const char *mode;
};

static void look_at(const void *payload, size_t len, void *arg)
{
	const struct smc_diag_msg *msg = payload;
	struct search *search = arg;

	if (msg->diag_inode != search->inode)
		return;
	if (msg->diag_mode == SMC_DIAG_MODE_FALLBACK_TCP)
		search->mode = "TCP";
	else if (msg->diag_mode == SMC_DIAG_MODE_SMCR &&
		 nl_find(payload, len, sizeof(*msg), SMC_DIAG_CONNINFO,
			 sizeof(struct smc_diag_conninfo)))
		search->mode = "SMC-R";
}

const char *smc_mode(int fd)
{
	struct smc_diag_req query = {
		.diag_family = AF_SMC,
		.diag_ext = 1 << (SMC_DIAG_CONNINFO - 1),
	};
	struct search search = {};
	struct nl_request req;
	struct stat st;

	if (fstat(fd, &st))
		err(1, "fstat");
	search.inode = st.st_ino;
	nl_init(&req, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, &query, sizeof(query));
	if (nl_call(NETLINK_SOCK_DIAG, &req, look_at, &search))
		errx(1, "smc_diag does not answer");
	return search.mode;
}
