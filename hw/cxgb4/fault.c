// SPDX-License-Identifier: GPL-2.0
/* The adapter's error codes. Those of TERMINATE are from RFC 5040, 5041 and 5044. */
#include "fault.h"

#define PROTECTION(code)	TERMINATE_RDMAP(1, code)
#define OPERATION(code)		TERMINATE_RDMAP(2, code)
#define TAGGED(code)		TERMINATE_DDP(1, code)
#define UNTAGGED(code)		TERMINATE_DDP(2, code)
#define OUR_OWN			TERMINATE_RDMAP(0, 0)

#define ACCESS(words, status, code)	{ words, IB_WC_##status, IB_EVENT_QP_ACCESS_ERR, code }
#define FATAL(words, code)		{ words, IB_WC_FATAL_ERR, IB_EVENT_QP_FATAL, code }

static const struct rnic_fault faults[] = {
	[0x01] = ACCESS("the STag is not valid", LOC_ACCESS_ERR, PROTECTION(0)),
	[0x02] = ACCESS("the STag is of another PD", LOC_PROT_ERR, PROTECTION(3)),
	[0x03] = ACCESS("the STag is of another QP", LOC_ACCESS_ERR, PROTECTION(3)),
	[0x04] = ACCESS("the STag does not allow that", LOC_ACCESS_ERR, PROTECTION(2)),
	[0x05] = ACCESS("the offset wraps around", GENERAL_ERR, PROTECTION(4)),
	[0x06] = ACCESS("the range is outside the STag's", LOC_LEN_ERR, PROTECTION(1)),
	[0x07] = ACCESS("a shared STag cannot be invalidated", MW_BIND_ERR, OPERATION(9)),
	[0x08] = ACCESS("a window is bound to the STag", MW_BIND_ERR, OPERATION(9)),
	[0x09] = FATAL("the adapter's memory has an ECC error", OUR_OWN),
	[0x0a] = FATAL("a window's STag has an ECC error", OUR_OWN),
	[0x0b] = FATAL("the page list is out of bounds", TAGGED(1)),
	[RNIC_FAULT_FLUSHED] = { "flushed", IB_WC_WR_FLUSH_ERR, IB_EVENT_QP_FATAL, OUR_OWN },
	[0x10] = FATAL("a frame has a wrong CRC", TERMINATE_MPA(2)),
	[0x11] = FATAL("a frame has a wrong marker", TERMINATE_MPA(3)),
	[0x12] = FATAL("a message has a wrong length", UNTAGGED(5)),
	[0x13] = FATAL("no receive was posted", UNTAGGED(2)),
	[0x14] = FATAL("a segment has a wrong DDP version", UNTAGGED(6)),
	[0x15] = FATAL("a segment has a wrong RDMAP version", OPERATION(5)),
	[0x16] = FATAL("a segment has an unknown opcode", OPERATION(6)),
	[0x17] = FATAL("a segment names a wrong queue", UNTAGGED(1)),
	[RNIC_FAULT_SEQUENCE] = FATAL("a message is out of sequence", UNTAGGED(3)),
	[0x19] = FATAL("a segment is wrongly tagged", TERMINATE_DDP(0, 0)),
	[0x1a] = FATAL("a segment has a wrong message offset", UNTAGGED(4)),
	[0x1b] = FATAL("a message was skipped", UNTAGGED(3)),
	[0x1c] = FATAL("a message's number is out of range", UNTAGGED(3)),
	[0x1d] = FATAL("more READs came than the IRD allows", UNTAGGED(3)),
	[0x1e] = FATAL("the receive is out of bounds", OUR_OWN),
};

const struct rnic_fault *rnic_fault(unsigned int code)
{
	static const struct rnic_fault other = FATAL("the adapter has an internal error", OUR_OWN);

	return code < ARRAY_SIZE(faults) && faults[code].words ? &faults[code] : &other;
}
