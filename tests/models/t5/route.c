// SPDX-License-Identifier: GPL-2.0
#include <arpa/inet.h>

#include "conn.h"
#include "firmware.h"
#include "route.h"

#define VLAN_ID 0xfff

static struct next_hop {
	struct port *port;	/* NULL until it is written */
	bool loops_back;
	u16 vlan;
	u8 mac[ETH_ALEN];
} next_hops[L2T_ENTRIES];

static u8 local_addresses[CLIP_ENTRIES][16];
static const u8 no_address[16];

struct looped_frame {
	STAILQ_ENTRY(looped_frame) link;
	struct port *port;
	size_t size;
	u8 bytes[];
};

static STAILQ_HEAD(, looped_frame) looped = STAILQ_HEAD_INITIALIZER(looped);

void routes_reset(void)
{
	memset(next_hops, 0, sizeof(next_hops));
	memset(local_addresses, 0, sizeof(local_addresses));
}

void cpl_l2t_write(const struct request *request)
{
	const struct cpl_l2t_write_req *cpl = (const void *)request->bytes;
	u32 tid = TID_G(be32toh(OPCODE_TID(cpl))), index = be16toh(cpl->l2t_idx);
	u32 params = be16toh(cpl->params), port = GET(params, L2T_W_PORT, 4);
	struct cpl_l2t_write_rpl reply = {
		.ot.opcode_tid = htobe32(MK_OPCODE_TID(CPL_L2T_WRITE_RPL, tid)),
	};

	/* Beyond the NCHAN real ports come their loopback twins. */
	if (index >= L2T_ENTRIES || port >= 2 * NCHAN || port % NCHAN >= T5_PORTS) {
		violation("l2t-entry", "entry %u for port %u", index, port);
		return;
	}
	next_hops[index].port = &ports[port % NCHAN];
	next_hops[index].loops_back = port >= NCHAN;
	next_hops[index].vlan = be16toh(cpl->vlan);
	memcpy(next_hops[index].mac, cpl->dst_mac, ETH_ALEN);
	if (!(params & L2T_W_NOREPLY_F))
		ingress_send(TID_QID_G(tid), &reply, sizeof(reply), NULL, 0);
}

bool route_check(u32 l2t_index, const struct port *port)
{
	if (l2t_index < L2T_ENTRIES && next_hops[l2t_index].port == port)
		return true;
	violation("l2t-entry", "entry %u has not been written for port %u", l2t_index,
		  port_index(port));
	return false;
}

static void deliver_looped(struct timer *timer)
{
	struct looped_frame *frame = STAILQ_FIRST(&looped);

	STAILQ_REMOVE_HEAD(&looped, link);
	if (!STAILQ_EMPTY(&looped))
		timer_start(timer, 0);
	port_deliver(frame->port, frame->bytes, frame->size);
	free(frame);
}

void route_send(u32 l2t_index, u8 *ip, size_t size)
{
	static struct timer loop_timer = { .fire = deliver_looped };
	const struct next_hop *hop = &next_hops[l2t_index];
	u8 *frame = ip - ETH_HLEN;
	struct looped_frame *copy;

	memcpy(mempcpy(frame, hop->mac, ETH_ALEN), hop->port->vi.source_mac, ETH_ALEN);
	put_be16(ip - 2, ip[0] >> 4 == 6 ? ETH_P_IPV6 : ETH_P_IP);
	size += ETH_HLEN;
	if (!hop->loops_back) {
		port_send(hop->port, frame, size,
			  (hop->vlan & VLAN_ID) == CPL_L2T_VLAN_NONE ? -1 : hop->vlan);
		return;
	}
	/* TCP is in the middle of sending, and cannot receive yet. */
	copy = zalloc(sizeof(*copy) + size);
	copy->port = hop->port;
	copy->size = size;
	memcpy(copy->bytes, frame, size);
	STAILQ_INSERT_TAIL(&looped, copy, link);
	timer_start(&loop_timer, 0);
}

static u8 *find_address(const u8 *address)
{
	for (int i = 0; i < CLIP_ENTRIES; i++)
		if (!memcmp(local_addresses[i], address, 16))
			return local_addresses[i];
	return NULL;
}

bool clip_check(const u8 address[16])
{
	char text[INET6_ADDRSTRLEN];

	if (!memcmp(address, no_address, 16) || find_address(address))
		return true;
	violation("clip-missing", "%s is not in the table of local addresses",
		  inet_ntop(AF_INET6, address, text, sizeof(text)));
	return false;
}

int command_clip(void *command)
{
	const struct fw_clip_cmd *clip = command;
	const u8 *address = (u8 *)command + offsetof(struct fw_clip_cmd, ip_hi);
	bool allocate = be32toh(clip->alloc_to_len16) & FW_CLIP_CMD_ALLOC_F;
	u8 *entry = find_address(address);

	if (allocate && !entry)
		entry = find_address(no_address);
	if (!entry)
		return allocate ? FW_ENOMEM : FW_ENOENT;
	memcpy(entry, allocate ? address : no_address, 16);
	return FW_SUCCESS;
}
