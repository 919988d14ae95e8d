// SPDX-License-Identifier: GPL-2.0
/* Linux's fallback reason codes, in words. */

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

const char *reason_text(__u32 code)
{
	size_t i;

	for (i = 0; i < sizeof(reasons) / sizeof(*reasons); i++)
		if (reasons[i].code == code)
			return reasons[i].text;
	return "unknown reason";
}
