// SPDX-License-Identifier: GPL-2.0
/* Takes work requests apart, and moves the data that they name. */
#include <stdio.h>

#include "memory.h"
#include "qp.h"

#define END_OF_LIST_KEY	0x100
#define INLINE_OFFSET	4

#define SEGMENT(name, size, ...) { name, size, (const struct field[]){ __VA_ARGS__, {} } }
#define CONTROL(...) \
	SEGMENT("control", 16, FIELD(CONTROL_OWNER), FIELD(CONTROL_OPCODE), FIELD(CONTROL_FENCE), \
		FIELD(CONTROL_SIZE), FIELD(CONTROL_COMPLETION), FIELD(CONTROL_LOOPBACK), \
		__VA_ARGS__)
#define CONTROL_WITH_OFFLOADS(...) \
	CONTROL(FIELD(CONTROL_BLUEFLAME_INDEX), FIELD(CONTROL_BLUEFLAME_QPN), \
		FIELD(CONTROL_LONG_LSO_HEADER), FIELD(CONTROL_L4_CHECKSUM), \
		FIELD(CONTROL_IP_CHECKSUM), __VA_ARGS__)

static const struct layout verbs_control =
	CONTROL_WITH_OFFLOADS(FIELD(CONTROL_STRONG_ORDER), FIELD(CONTROL_SOLICITED),
			      FIELD(CONTROL_IMMEDIATE));
static const struct layout infiniband_control =
	CONTROL(FIELD(CONTROL_VL15), FIELD(CONTROL_KEEP_SLID), FIELD(CONTROL_RATE),
		FIELD(CONTROL_SL), FIELD(CONTROL_DLID));
static const struct layout roce_control =
	CONTROL(FIELD(CONTROL_PRIORITY), FIELD(CONTROL_DMAC_HIGH), FIELD(CONTROL_DMAC_LOW));
/* The VLAN's fields lie within BlueFlame's QPN. */
static const struct layout ethernet_control =
	CONTROL_WITH_OFFLOADS(FIELD(CONTROL_VLAN_TAG), FIELD(CONTROL_INSERT_VLAN),
			      FIELD(CONTROL_NO_ICRC), FIELD(CONTROL_DMAC_HIGH),
			      FIELD(CONTROL_DMAC_LOW));
static const struct layout datagram =
	SEGMENT("datagram", 48, FIELD(DATAGRAM_LOOPBACK), FIELD(DATAGRAM_TAGGED),
		FIELD(DATAGRAM_PORT), FIELD(DATAGRAM_PD), FIELD(DATAGRAM_GLOBAL),
		FIELD(DATAGRAM_PATH_BITS), FIELD(DATAGRAM_DLID), FIELD(DATAGRAM_GID_INDEX),
		FIELD(DATAGRAM_RATE), FIELD(DATAGRAM_HOP_LIMIT), FIELD(DATAGRAM_SL),
		FIELD(DATAGRAM_TRAFFIC_CLASS), FIELD(DATAGRAM_FLOW_LABEL), FIELD(DATAGRAM_DGID),
		FIELD(DATAGRAM_QPN), FIELD(DATAGRAM_QKEY), FIELD(DATAGRAM_VLAN_TAG),
		FIELD(DATAGRAM_DMAC));
static const struct layout lso =
	SEGMENT("lso", LSO_HEADER_OFFSET, FIELD(LSO_MSS), FIELD(LSO_HEADER_SIZE));
static const struct layout remote =
	SEGMENT("remote", 16, FIELD(REMOTE_ADDRESS), FIELD(REMOTE_KEY));
static const struct layout atomic =
	SEGMENT("atomic", 16, FIELD(ATOMIC_SWAP_ADD), FIELD(ATOMIC_COMPARE));
static const struct layout masked_atomic =
	SEGMENT("atomic", 32, FIELD(ATOMIC_SWAP_ADD), FIELD(ATOMIC_COMPARE),
		FIELD(ATOMIC_SWAP_MASK), FIELD(ATOMIC_COMPARE_MASK));
static const struct layout registration =
	SEGMENT("register", 48, FIELD(REGISTER_ACCESS), FIELD(REGISTER_KEY),
		FIELD(REGISTER_PAGE_LIST), FIELD(REGISTER_START), FIELD(REGISTER_LENGTH),
		FIELD(REGISTER_PAGE_SHIFT));
static const struct layout binding =
	SEGMENT("bind", 32, FIELD(BIND_ACCESS), FIELD(BIND_TYPE_2), FIELD(BIND_ZERO_BASED),
		FIELD(BIND_KEY), FIELD(BIND_REGION_KEY), FIELD(BIND_START), FIELD(BIND_LENGTH));
static const struct layout invalidation = SEGMENT("invalidate", 32, FIELD(INVALIDATE_KEY));

#define RC	BIT(SERVICE_RC)
#define UC	BIT(SERVICE_UC)
#define UD	BIT(SERVICE_UD)
#define MLX	BIT(SERVICE_MLX)

/* Which services have each opcode, and its segments on a connected QP. */
static const struct operation {
	const char *name;
	u8 services;
	const struct layout *address, *operands;
} operations[WQE_OPCODES] = {
	[WQE_NOP]		  = { "NOP", RC | UC | UD | MLX, NULL, NULL },
	[WQE_SEND]		  = { "SEND", RC | UC | UD | MLX, NULL, NULL },
	[WQE_SEND_IMMEDIATE]	  = { "SEND_IMM", RC | UC | UD | MLX, NULL, NULL },
	[WQE_SEND_INVALIDATE]	  = { "SEND_INVAL", RC, NULL, NULL },
	[WQE_LSO]		  = { "LSO", UD | MLX, NULL, NULL },
	[WQE_WRITE]		  = { "RDMA_WRITE", RC | UC, &remote, NULL },
	[WQE_WRITE_IMMEDIATE]	  = { "RDMA_WRITE_IMM", RC | UC, &remote, NULL },
	[WQE_READ]		  = { "RDMA_READ", RC, &remote, NULL },
	[WQE_COMPARE_SWAP]	  = { "ATOMIC_CS", RC, &remote, &atomic },
	[WQE_FETCH_ADD]		  = { "ATOMIC_FA", RC, &remote, &atomic },
	[WQE_MASKED_COMPARE_SWAP] = { "MASKED_ATOMIC_CS", RC, &remote, &masked_atomic },
	[WQE_MASKED_FETCH_ADD]	  = { "MASKED_ATOMIC_FA", RC, &remote, &atomic },
	[WQE_BIND]		  = { "BIND_MW", RC | UC, NULL, &binding },
	[WQE_FAST_REGISTER]	  = { "FMR", RC | UC, NULL, &registration },
	[WQE_INVALIDATE]	  = { "LOCAL_INVAL", RC | UC, NULL, &invalidation },
};

/* A length of zero stands for the one value that the field is too short for. */
static u64 segment_length(const u8 *segment)
{
	u32 length = field_get(segment, DATA_LENGTH);

	return length || field_get(segment, DATA_INLINE) ? length : BIT(31);
}

static u64 segment_size(const u8 *segment)
{
	if (field_get(segment, DATA_INLINE))
		return ALIGN(INLINE_OFFSET + segment_length(segment), WQE_UNIT);
	return WQE_UNIT;
}

static void trace_pointer(unsigned int nth, const u8 *segment)
{
	trace_add("data%u.length=%#llx data%u.key=%#llx data%u.address=%#llx",
		  nth, field_get(segment, DATA_LENGTH), nth, field_get(segment, DATA_KEY),
		  nth, field_get(segment, DATA_ADDRESS));
}

struct parser {
	const u8 *start, *at, *end;
	const char *fault;
	/* Reserved bits are checked afterwards, since a report would break into the trace. */
	struct { const struct layout *layout; const u8 *at; } taken[3];
	unsigned int count;
};

static const u8 *take(struct parser *parser, const struct layout *layout)
{
	const u8 *segment = parser->at;

	if (!layout || parser->fault)
		return NULL;
	if (segment + layout->size > parser->end) {
		parser->fault = "it is too short for its segments";
		return NULL;
	}
	layout_trace(layout, segment);
	parser->taken[parser->count].layout = layout;
	parser->taken[parser->count++].at = segment;
	parser->at += layout->size;
	return segment;
}

static const u8 *take_lso(struct parser *parser)
{
	const u8 *segment = take(parser, &lso);
	u32 header, size;

	if (!segment)
		return NULL;
	header = field_get(segment, LSO_HEADER_SIZE);
	size = ALIGN(LSO_HEADER_OFFSET + header, WQE_UNIT);
	if (size > parser->end - segment)
		parser->fault = "it is too short for its LSO header";
	else if (size > WQE_CHUNK && !field_get(parser->start, CONTROL_LONG_LSO_HEADER))
		parser->fault = "its LSO header is long, but not marked so";
	else
		trace_bytes("lso.header", segment + LSO_HEADER_OFFSET, header);
	parser->at = segment + size;
	return segment;
}

static void take_data(struct parser *parser, struct data_list *list)
{
	list->start = parser->at;
	list->end = parser->end;
	for (unsigned int nth = 0; !parser->fault && parser->at < parser->end; nth++) {
		const u8 *segment = parser->at;
		u64 size = segment_size(segment);

		if (!field_get(segment, DATA_INLINE)) {
			trace_pointer(nth, segment);
		} else if (size > (u64)(parser->end - segment)) {
			parser->fault = "it is too short for its inline data";
			return;
		} else if ((segment - parser->start) % WQE_CHUNK + size > WQE_CHUNK) {
			parser->fault = "an inline segment crosses a boundary of 64 bytes";
		} else if (tracing("wqe")) {
			char name[32];

			snprintf(name, sizeof(name), "data%u.inline", nth);
			trace_bytes(name, segment + INLINE_OFFSET, segment_length(segment));
		}
		list->length += segment_length(segment);
		parser->at += size;
	}
}

static const struct layout *control_layout(const struct qp *qp)
{
	if (qp->service != SERVICE_MLX)
		return &verbs_control;
	if (qp->raw)
		return &ethernet_control;
	return qp_port(qp)->link_layer == LINK_ETHERNET ? &roce_control : &infiniband_control;
}

void wqe_parse(const struct qp *qp, struct wqe *wqe, u32 size)
{
	struct parser parser = { .start = wqe->bytes, .at = wqe->bytes, .end = wqe->bytes + size };
	const struct operation *operation;

	wqe->opcode = wqe_get(wqe, CONTROL_OPCODE);
	wqe->data.pd = qp->pd;
	operation = &operations[wqe->opcode];

	trace_begin("wqe");
	trace_add("qpn=%#x index=%#x name=%s", qp->qpn, wqe->index, operation->name ?: "unknown");
	take(&parser, control_layout(qp));
	if (qp_is_connected(qp)) {
		wqe->address = take(&parser, operation->address);
		wqe->operands = take(&parser, operation->operands);
	} else {
		if (qp->service == SERVICE_UD && wqe->opcode != WQE_NOP)
			wqe->address = take(&parser, &datagram);
		if (wqe->opcode == WQE_LSO)
			wqe->operands = take_lso(&parser);
	}
	take_data(&parser, &wqe->data);
	trace_end();

	for (unsigned int i = 0; i < parser.count; i++)
		layout_check(parser.taken[i].layout, parser.taken[i].at);
	if (!operation->name)
		parser.fault = "there is no such opcode";
	if (parser.fault)
		violation("wqe-format", "send request %#x of QP %#x: %s", wqe->index, qp->qpn,
			  parser.fault);
	/* Drivers pass on an opcode that does not suit the QP, so that is no violation. */
	if (parser.fault || !(operation->services & BIT(qp->service)))
		wqe->syndrome = SYNDROME_LOCAL_QP_OPERATION;
}

void receive_list_parse(struct data_list *list)
{
	const u8 *segment = list->start;

	list->length = 0;
	for (; segment < list->end; segment += WQE_UNIT) {
		if (field_get(segment, DATA_KEY) == END_OF_LIST_KEY ||
		    field_get(segment, DATA_INLINE))
			break;
		trace_pointer((segment - list->start) / WQE_UNIT, segment);
		list->length += segment_length(segment);
	}
	list->end = segment;
}

static bool copy(const struct qp *qp, const struct data_list *list, u64 offset, u8 *to,
		 const u8 *from, u32 length)
{
	u32 done = 0;

	for (const u8 *at = list->start; done < length && at < list->end; at += segment_size(at)) {
		struct span span;

		if (offset >= segment_length(at)) {
			offset -= segment_length(at);
			continue;
		}
		span.key = field_get(at, DATA_KEY);
		span.address = field_get(at, DATA_ADDRESS) + offset;
		span.length = min(segment_length(at) - offset, length - done);
		if (from) {
			if (field_get(at, DATA_INLINE) ||
			    !memory_write(qp, list->pd, &span, ACCESS_LOCAL_WRITE, from + done))
				return false;
		} else if (field_get(at, DATA_INLINE)) {
			memcpy(to + done, at + INLINE_OFFSET + offset, span.length);
		} else if (!memory_read(qp, list->pd, &span, ACCESS_LOCAL_READ, to + done)) {
			return false;
		}
		done += span.length;
		offset = 0;
	}
	return done == length;
}

bool data_gather(const struct qp *qp, const struct data_list *list, u64 offset, u8 *to, u32 length)
{
	return copy(qp, list, offset, to, NULL, length);
}

bool data_scatter(const struct qp *qp, const struct data_list *list, u64 offset, const u8 *from,
		  u32 length)
{
	return copy(qp, list, offset, NULL, from, length);
}

u8 wqe_assemble(const struct qp *qp, const struct wqe *wqe, struct send_offloads *offloads,
		u8 **message, size_t *len)
{
	static u8 buffer[BIT(CAP_LOG_LSO) + CAP_SQ_WQE_BYTES];

	*offloads = (struct send_offloads){
		.ip_checksum = wqe_get(wqe, CONTROL_IP_CHECKSUM),
		.l4_checksum = wqe_get(wqe, CONTROL_L4_CHECKSUM),
	};
	if (wqe->data.length > BIT(min(qp_get(qp, QPC_LOG_MESSAGE), CAP_LOG_LSO)))
		return SYNDROME_LOCAL_LENGTH;
	if (wqe->opcode == WQE_LSO) {
		offloads->mss = field_get(wqe->operands, LSO_MSS);
		offloads->header_len = field_get(wqe->operands, LSO_HEADER_SIZE);
		memcpy(buffer, wqe->operands + LSO_HEADER_OFFSET, offloads->header_len);
	}
	*message = buffer;
	*len = offloads->header_len + wqe->data.length;
	return data_gather(qp, &wqe->data, 0, buffer + offloads->header_len, wqe->data.length) ?
	       SYNDROME_NONE : SYNDROME_LOCAL_PROTECTION;
}
