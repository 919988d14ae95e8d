/* SPDX-License-Identifier: GPL-2.0 */
/* Work requests: their segments, and the model's copy of one. */
#ifndef CX3_WQE_H
#define CX3_WQE_H

#include "cx3/eth.h"
#include "state.h"

struct qp;

/* Sizes count in these, and every segment starts on one. */
#define WQE_UNIT	16
/* The device reads a send queue in these. */
#define WQE_CHUNK	64

enum wqe_opcode {
	WQE_NOP			= 0x00,
	WQE_SEND_INVALIDATE	= 0x01,
	WQE_WRITE		= 0x08,
	WQE_WRITE_IMMEDIATE	= 0x09,
	WQE_SEND		= 0x0a,
	WQE_SEND_IMMEDIATE	= 0x0b,
	WQE_LSO			= 0x0e,
	WQE_READ		= 0x10,
	WQE_COMPARE_SWAP	= 0x11,
	WQE_FETCH_ADD		= 0x12,
	WQE_MASKED_COMPARE_SWAP	= 0x14,
	WQE_MASKED_FETCH_ADD	= 0x15,
	WQE_BIND		= 0x18,
	WQE_FAST_REGISTER	= 0x19,
	WQE_INVALIDATE		= 0x1b,
	WQE_OPCODES		= 0x20,
};

/* The first segment. */
enum {
	CONTROL_OWNER		= BITS32(0x00, 31, 31),
	CONTROL_BLUEFLAME_INDEX	= BITS32(0x00, 23, 8),
	CONTROL_LONG_LSO_HEADER	= BITS32(0x00, 6, 6),
	CONTROL_OPCODE		= BITS32(0x00, 4, 0),
	CONTROL_BLUEFLAME_QPN	= BITS32(0x04, 31, 8),
	CONTROL_FENCE		= BITS32(0x04, 6, 6),
	CONTROL_SIZE		= BITS32(0x04, 5, 0),
	CONTROL_STRONG_ORDER	= BITS32(0x08, 7, 7),
	CONTROL_L4_CHECKSUM	= BITS32(0x08, 5, 5),
	CONTROL_IP_CHECKSUM	= BITS32(0x08, 4, 4),
	CONTROL_COMPLETION	= BITS32(0x08, 3, 2),
	CONTROL_SOLICITED	= BITS32(0x08, 1, 1),
	CONTROL_LOOPBACK	= BITS32(0x08, 0, 0),
	CONTROL_IMMEDIATE	= BYTES(0x0c, 4),

	/* Where the driver builds InfiniBand headers. */
	CONTROL_VL15		= BITS32(0x08, 17, 17),
	CONTROL_KEEP_SLID	= BITS32(0x08, 16, 16),
	CONTROL_RATE		= BITS32(0x08, 15, 12),
	CONTROL_SL		= BITS32(0x08, 11, 8),
	CONTROL_DLID		= BYTES(0x0c, 2),

	/* Where it builds Ethernet ones. */
	CONTROL_PRIORITY	= BITS16(0x04, 15, 13),
	CONTROL_VLAN_TAG	= BYTES(0x04, 2),
	CONTROL_INSERT_VLAN	= BITS8(0x06, 6, 6),
	CONTROL_DMAC_HIGH	= BYTES(0x08, 2),
	CONTROL_NO_ICRC		= CONTROL_SOLICITED,
	CONTROL_DMAC_LOW	= CONTROL_IMMEDIATE,
};

enum {
	DATAGRAM_LOOPBACK	= BITS32(0x00, 31, 31),
	DATAGRAM_TAGGED		= BITS32(0x00, 29, 29),
	DATAGRAM_PORT		= BITS32(0x00, 25, 24),
	DATAGRAM_PD		= BITS32(0x00, 23, 0),
	DATAGRAM_GLOBAL		= BITS8(0x05, 7, 7),
	DATAGRAM_PATH_BITS	= BITS8(0x05, 6, 0),
	DATAGRAM_DLID		= BYTES(0x06, 2),
	DATAGRAM_GID_INDEX	= BYTES(0x09, 1),
	DATAGRAM_RATE		= BYTES(0x0a, 1),
	DATAGRAM_HOP_LIMIT	= BYTES(0x0b, 1),
	DATAGRAM_SL		= BITS32(0x0c, 31, 28),
	DATAGRAM_TRAFFIC_CLASS	= BITS32(0x0c, 27, 20),
	DATAGRAM_FLOW_LABEL	= BITS32(0x0c, 19, 0),
	DATAGRAM_DGID		= BYTES(0x10, 16),
	DATAGRAM_QPN		= BITS32(0x20, 23, 0),
	DATAGRAM_QKEY		= BYTES(0x24, 4),
	DATAGRAM_VLAN_TAG	= BYTES(0x28, 2),
	DATAGRAM_DMAC		= BYTES(0x2a, 6),

	LSO_MSS			= BYTES(0x00, 2),
	LSO_HEADER_SIZE		= BYTES(0x02, 2),

	REMOTE_ADDRESS		= BYTES(0x00, 8),
	REMOTE_KEY		= BYTES(0x08, 4),

	/* A masked addition has its carry boundaries in place of the comparand. */
	ATOMIC_SWAP_ADD		= BYTES(0x00, 8),
	ATOMIC_COMPARE		= BYTES(0x08, 8),
	ATOMIC_SWAP_MASK	= BYTES(0x10, 8),
	ATOMIC_COMPARE_MASK	= BYTES(0x18, 8),

	REGISTER_ACCESS		= BITS32(0x00, 31, 27),
	REGISTER_KEY		= BYTES(0x04, 4),
	REGISTER_PAGE_LIST	= BYTES(0x08, 8),
	REGISTER_START		= BYTES(0x10, 8),
	REGISTER_LENGTH		= BYTES(0x18, 8),
	REGISTER_PAGE_SHIFT	= BITS32(0x24, 4, 0),

	BIND_ACCESS		= BITS32(0x00, 31, 29),
	BIND_TYPE_2		= BITS32(0x04, 31, 31),
	BIND_ZERO_BASED		= BITS32(0x04, 30, 30),
	BIND_KEY		= BYTES(0x08, 4),
	BIND_REGION_KEY		= BYTES(0x0c, 4),
	BIND_START		= BYTES(0x10, 8),
	BIND_LENGTH		= BYTES(0x18, 8),

	INVALIDATE_KEY		= BYTES(0x08, 4),

	/* Inline bytes follow their length, in place of a key and an address. */
	DATA_INLINE		= BITS32(0x00, 31, 31),
	DATA_LENGTH		= BITS32(0x00, 30, 0),
	DATA_KEY		= BYTES(0x04, 4),
	DATA_ADDRESS		= BYTES(0x08, 8),
};

#define LSO_HEADER_OFFSET	4

/* A run of data segments, which name @length bytes in the domain @pd. */
struct data_list {
	const u8 *start, *end;
	u64 length;
	u32 pd;
};

/**
 * struct wqe - a send request that has been fetched
 * @link: in its QP's list
 * @index: the send queue's counter at its start
 * @blocks: how many strides it takes
 * @opcode: an enum wqe_opcode
 * @syndrome: if not zero, how it is to fail when its turn comes
 * @address: the datagram or remote address segment
 * @operands: the segment with what else the opcode needs
 * @data: the rest
 * @started: it has been given its PSNs
 * @first_psn: the first of them
 * @packets: how many
 * @bytes: as they were in the queue
 */
struct wqe {
	TAILQ_ENTRY(wqe) link;
	u16 index;
	u16 blocks;
	u8 opcode;
	u8 syndrome;
	const u8 *address;
	const u8 *operands;
	struct data_list data;
	bool started;
	u32 first_psn;
	u32 packets;
	u8 bytes[];
};

static inline u64 wqe_get(const struct wqe *wqe, u32 field)
{
	return field_get(wqe->bytes, field);
}

/* Find, check and trace the segments in the @size bytes of a request just fetched. */
void wqe_parse(const struct qp *qp, struct wqe *wqe, u32 size);

/* Likewise for a receive request, whose list ends early at a special key. */
void receive_list_parse(struct data_list *list);

/* Copy @length bytes, from @offset on, that the list is known to have. False for a bad key. */
bool data_gather(const struct qp *qp, const struct data_list *list, u64 offset, u8 *to, u32 length);
bool data_scatter(const struct qp *qp, const struct data_list *list, u64 offset, const u8 *from,
		  u32 length);

/*
 * Gather the whole of a request that is not for a connection, with its LSO header
 * if it has one. *@message holds until the next call. Gives a syndrome.
 */
u8 wqe_assemble(const struct qp *qp, const struct wqe *wqe, struct send_offloads *offloads,
		u8 **message, size_t *len);

#endif
