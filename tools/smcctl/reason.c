// SPDX-License-Identifier: GPL-2.0
/* Why a connection is on TCP. Verbena's module says so in words; Linux's gives just a code. */

#include <stdio.h>
#include <linux/smc_diag.h>

#include "../../ulp/smc/abi.h"
#include "smcctl.h"

static const struct {
	__u32 code;
	const char *text;
} reasons[] = {
	{ 0x01010000, "out of memory for buffers" },
	{ 0x02010000, "no answer over RoCE; check that UDP port 4791 gets through" },
	{ 0x02020000, "no answer while adding a second link" },
	{ 0x03000000, "configuration error" },
	{ 0x03010000, "the peer does not offer SMC" },
	{ 0x03020000, "the connection uses IPsec" },
	{ 0x03030000, "no EID in common, or no RoCE device on this interface" },
	{ 0x03030001, "no SMC-D device" },
	{ 0x03030002, "no RoCE device on this interface" },
	{ 0x03030003, "no support for ISM version 2" },
	{ 0x03030004, "the proposal lacks its version 2 extension" },
	{ 0x03030005, "the proposal lacks its SMC-D version 2 extension" },
	{ 0x03030006, "the proposal has no system EID" },
	{ 0x03030007, "no SMC-D version 2 device" },
	{ 0x03030008, "the client has no EID" },
	{ 0x03030009, "no agreement on the release" },
	{ 0x0303000a, "no agreement on connections per link group" },
	{ 0x0303000b, "no agreement on links per link group" },
	{ 0x03040000, "no SMC variant in common" },
	{ 0x03050000, "the peer wants eye catchers in its buffers" },
	{ 0x03060000, "the program uses TCP Fast Open" },
	{ 0x03070000, "the peer is in another subnet" },
	{ 0x03080000, "cannot tell the interface's VLAN" },
	{ 0x03090000, "cannot register the VLAN with the ISM device" },
	{ 0x030a0000, "the link group has no active link" },
	{ 0x030b0000, "the server named an unknown link" },
	{ 0x030c0000, "no SMC version in common" },
	{ 0x030d0000, "too many SMC-D buffers" },
	{ 0x030e0000, "no route to the peer's RoCE address" },
	{ 0x030f0000, "only one side reaches the other through a gateway" },
	{ 0x04000000, "the hosts disagreed about their link group; the next try starts afresh" },
	{ 0x05000000, "the peer declined" },
	{ 0x09990000, "internal error" },
	{ 0x09990001, "cannot use the peer's buffer" },
	{ 0x09990002, "cannot connect the RDMA queue pair" },
	{ 0x09990003, "cannot register a buffer" },
};

static const char *reason_text(__u32 code)
{
	size_t i;

	for (i = 0; i < sizeof(reasons) / sizeof(*reasons); i++)
		if (reasons[i].code == code)
			return reasons[i].text;
	return "unknown reason";
}

struct why why_from_attrs(struct nl_span attrs)
{
	return (struct why) {
		.reason = nl_number(attrs, SMC_NLA_WHY_REASON),
		.check = nl_text(attrs, SMC_NLA_WHY_CHECK),
		.advice = nl_text(attrs, SMC_NLA_WHY_ADVICE),
		.peer_reason = nl_number(attrs, SMC_NLA_WHY_PEER_REASON),
		.peer_check = nl_text(attrs, SMC_NLA_WHY_PEER_CHECK),
		.peer_advice = nl_text(attrs, SMC_NLA_WHY_PEER_ADVICE),
	};
}

struct why why_from_diag(const void *payload, size_t len)
{
	struct nl_span attrs = nl_attrs(payload, len, sizeof(struct smc_diag_msg));
	struct nl_span fallback = nl_get(attrs, SMC_DIAG_FALLBACK);
	struct why why = why_from_attrs(nl_get(attrs, SMC_DIAG_WHY));
	const struct smc_diag_fallback *codes = fallback.data;

	if (fallback.len >= sizeof(*codes)) {
		why.reason = codes->reason;
		why.peer_reason = codes->peer_diagnosis;
	}
	return why;
}

static void print_check(const char *words, __u32 code)
{
	fputs(*words ? words : reason_text(code), stdout);
	if (code)
		printf(" (0x%08x)", code);
}

/* Leaves the line open. */
void print_why(const struct why *why)
{
	print_check(why->check.s, why->reason);
	if (why->peer_reason) {
		fputs(": ", stdout);
		print_check(why->peer_check.s, why->peer_reason);
	}
}

void print_advice(const struct why *why, const char *indent)
{
	if (*why->peer_advice.s)
		printf("%sOn the peer: %s\n", indent, why->peer_advice.s);
	else if (*why->advice.s)
		printf("%s%s\n", indent, why->advice.s);
}
