// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "firmware.h"
#include "nic.h"
#include "port.h"

#define RSS_TABLE_SIZE 64
#define LINK_SPEED FW_PORT_CAP32_SPEED_10G
#define LINK_CAPABILITIES \
	(LINK_SPEED | FW_PORT_CAP32_FC_RX | FW_PORT_CAP32_FC_TX | FW_PORT_CAP32_802_3_PAUSE | \
	 FW_PORT_CAP32_802_3_ASM_DIR | FW_PORT_CAP32_FORCE_PAUSE)

struct port ports[T5_PORTS];

static const u8 no_mac[ETH_ALEN];

static u32 viid_of(const struct port *port)
{
	return T5_PF << FW_VIID_PFN_S | port_smac_index(port) / 2;
}

/* Every command for an interface names it in the low bits of @word. */
static struct port *port_of_viid(u32 word)
{
	u32 viid = FW_VI_CMD_VIID_G(word);

	for (int i = 0; i < T5_PORTS; i++)
		if (ports[i].vi.allocated && viid_of(&ports[i]) == viid)
			return &ports[i];
	violation("vi-unknown", "there is no virtual interface %#x", viid);
	return NULL;
}

static int find_filter(const struct interface *vi, const u8 *mac)
{
	for (int i = 0; i < PORT_MAC_FILTERS; i++)
		if (!memcmp(vi->filters[i], mac, ETH_ALEN))
			return i;
	return -1;
}

static bool accepts(const struct interface *vi, const u8 *mac)
{
	bool broadcast = get_be(mac, ETH_ALEN) == BIT(48) - 1;

	return vi->promiscuous || vi->hashes || broadcast || (mac[0] & 1 && vi->all_multicast) ||
	       find_filter(vi, mac) >= 0;
}

void port_deliver(struct port *port, u8 *frame, size_t size)
{
	if (!conn_claim_frame(port, frame, size))
		nic_receive(port, frame, size);
}

static void receive(void *context, u8 *frame, size_t size)
{
	const size_t headers = ETH_HLEN + VLAN_TAG_SIZE;
	struct port *port = context;

	port->received.frames++;
	port->received.bytes += size + ETH_FCS_LEN;
	if (size >= headers && size <= headers + port->vi.mtu && port->vi.enabled &&
	    accepts(&port->vi, frame))
		port_deliver(port, frame, size);
}

void port_send(struct port *port, const u8 *frame, size_t size, int vlan)
{
	u8 copy[WIRE_MAX_FRAME];
	u8 *at = mempcpy(copy, frame, 2 * ETH_ALEN);

	if (vlan >= 0) {
		put_be16(at, ETH_P_8021Q);
		put_be16(at + 2, vlan);
		at += VLAN_TAG_SIZE;
	}
	at = mempcpy(at, frame + 2 * ETH_ALEN, size - 2 * ETH_ALEN);
	while (at < copy + ETH_ZLEN)
		*at++ = 0;
	if (wire_send(port->wire, copy, at - copy)) {
		port->sent.frames++;
		port->sent.bytes += at - copy + ETH_FCS_LEN;
	}
}

static struct fw_port_info32 link_state(const struct port *port)
{
	bool up = wire_carrier(port->wire);
	u32 status = FW_PORT_CMD_LSTATUS32_V((u32)up) | FW_PORT_CMD_DCBXDIS32_F |
		     FW_PORT_CMD_PORTTYPE32_V(FW_PORT_TYPE_SFP) |
		     FW_PORT_CMD_MODTYPE32_V(FW_PORT_MOD_TYPE_TWINAX_PASSIVE);

	return (struct fw_port_info32){
		.lstatus32_to_cbllen32 = htobe32(status),
		.auxlinfo32_mtu32 = htobe32(port->vi.mtu),
		.linkattr32 = htobe32(up ? LINK_SPEED : 0),
		.pcaps32 = htobe32(LINK_CAPABILITIES),
		.acaps32 = htobe32(LINK_CAPABILITIES),
	};
}

static void carrier_changed(void *context, bool up)
{
	const struct port *port = context;
	struct cpl_fw6_msg message = { .opcode = CPL_FW6_MSG, .type = FW6_TYPE_CMD_RPL };
	struct fw_port_cmd event = {
		.op_to_portid = htobe32(FW_CMD_OP_V(FW_PORT_CMD) | port_index(port)),
		.action_to_len16 = htobe32(FW_PORT_CMD_ACTION_V(FW_PORT_ACTION_GET_PORT_INFO32) |
					   FW_LEN16(event)),
		.u.info32 = link_state(port),
	};

	if (!firmware_event_queue || !port->vi.enabled)
		return;
	memcpy(message.data, &event, sizeof(message.data));
	ingress_send(firmware_event_queue, &message, sizeof(message), NULL, 0);
}

void ports_start(u32 serial)
{
	static const struct wire_ops ops = { .receive = receive, .carrier = carrier_changed };

	for (int i = 0; i < T5_PORTS; i++) {
		struct port *port = &ports[i];

		port->wire = wire_open(i + 1, &ops, port);
		put_be(port->factory_mac, ETH_ALEN, 0x0207ULL << 32 | serial << 8 | (i + 1));
		counter_register(&port->sent.frames, "port%d.frames_sent", i + 1);
		counter_register(&port->received.frames, "port%d.frames_received", i + 1);
	}
}

static void release_interface(struct port *port)
{
	resource_release("vi", viid_of(port));
	memset(&port->vi, 0, sizeof(port->vi));
	wire_enable(port->wire, false);
}

void ports_reset(void)
{
	for (int i = 0; i < T5_PORTS; i++)
		release_interface(&ports[i]);
}

int command_port(void *command)
{
	struct fw_port_cmd *request = command;
	u32 index = FW_PORT_CMD_PORTID_G(be32toh(request->op_to_portid));
	u32 action = FW_PORT_CMD_ACTION_G(be32toh(request->action_to_len16));

	if (index >= T5_PORTS)
		return FW_EINVAL;
	switch (action) {
	case FW_PORT_ACTION_GET_PORT_INFO32:
		request->u.info32 = link_state(&ports[index]);
		return FW_SUCCESS;
	case FW_PORT_ACTION_L1_CFG32:
		return be32toh(request->u.l1cfg32.rcap32) & LINK_SPEED ? FW_SUCCESS : FW_EINVAL;
	}
	note("PORT action %#x is not modelled", action);
	return FW_EINVAL;
}

int command_vi(void *command)
{
	struct fw_vi_cmd *request = command;
	u32 index = FW_VI_CMD_PORTID_G(request->portid_pkd);
	struct port *port;

	if (be32toh(request->alloc_to_len16) & FW_VI_CMD_FREE_F) {
		port = port_of_viid(be16toh(request->type_viid));
		if (!port)
			return FW_EINVAL;
		release_interface(port);
		return FW_SUCCESS;
	}
	if (index >= T5_PORTS || ports[index].vi.allocated)
		return FW_ENOMEM;

	port = &ports[index];
	port->vi.allocated = true;
	port->vi.mtu = ETH_DATA_LEN;
	resource_hold("vi", viid_of(port));
	request->type_viid = htobe16(viid_of(port));
	request->rsssize_pkd = htobe16(RSS_TABLE_SIZE);
	memcpy(request->mac, port->factory_mac, ETH_ALEN);
	return FW_SUCCESS;
}

/* Returns the filter that was changed, or -1. */
static int change_filter(struct interface *vi, u32 index, const u8 *mac)
{
	int slot = index;

	if (index == FW_VI_MAC_MAC_BASED_FREE) {
		slot = find_filter(vi, mac);
		mac = no_mac;
	} else if (index >= PORT_MAC_FILTERS) {
		slot = find_filter(vi, mac);
		if (slot < 0)
			slot = find_filter(vi, no_mac);
	}
	if (slot >= 0)
		memcpy(vi->filters[slot], mac, ETH_ALEN);
	return slot;
}

int command_vi_mac(void *command)
{
	struct fw_vi_mac_cmd *request = command;
	struct port *port = port_of_viid(be32toh(request->op_to_viid));
	u32 mode = be32toh(request->freemacs_to_len16);
	size_t count = min(2 * GET(mode, FW_CMD_LEN16, 8) - 1, ARRAY_SIZE(request->u.exact));

	if (!port)
		return FW_EINVAL;
	/* The hash is for addresses beyond the exact filters. Letting all in is a valid hash. */
	if (FW_VI_MAC_CMD_ENTRY_TYPE_G(mode) == FW_VI_MAC_TYPE_HASHVEC) {
		port->vi.hashes = request->u.hash.hashvec;
		return FW_SUCCESS;
	}
	for (struct fw_vi_mac_exact *entry = request->u.exact; count--; entry++) {
		u16 word = be16toh(entry->valid_to_idx);
		int slot;

		if (!(word & FW_VI_MAC_CMD_VALID_F))
			continue;
		if (FW_VI_MAC_CMD_SMAC_RESULT_G(word) >= FW_VI_MAC_SMT_ONLY)
			memcpy(port->vi.source_mac, entry->macaddr, ETH_ALEN);
		slot = change_filter(&port->vi, FW_VI_MAC_CMD_IDX_G(word), entry->macaddr);
		entry->valid_to_idx = htobe16(FW_VI_MAC_CMD_VALID_F | (slot & FW_VI_MAC_CMD_IDX_M));
	}
	return FW_SUCCESS;
}

/* A switch of two bits, which are both set to leave it as it is. */
static void set_switch(bool *state, u32 request)
{
	if (request != 3)
		*state = request;
}

int command_vi_rxmode(void *command)
{
	struct fw_vi_rxmode_cmd *request = command;
	struct port *port = port_of_viid(be32toh(request->op_to_viid));
	u32 mode = be32toh(request->mtu_to_vlanexen);
	u32 mtu = GET(mode, FW_VI_RXMODE_CMD_MTU, 16);

	if (!port || (mtu > MAX_MTU && mtu != FW_RXMODE_MTU_NO_CHG))
		return FW_EINVAL;
	if (mtu != FW_RXMODE_MTU_NO_CHG)
		port->vi.mtu = mtu;
	set_switch(&port->vi.promiscuous, GET(mode, FW_VI_RXMODE_CMD_PROMISCEN, 2));
	set_switch(&port->vi.all_multicast, GET(mode, FW_VI_RXMODE_CMD_ALLMULTIEN, 2));
	set_switch(&port->vi.strips_vlan, GET(mode, FW_VI_RXMODE_CMD_VLANEXEN, 2));
	return FW_SUCCESS;
}

int command_vi_enable(void *command)
{
	struct fw_vi_enable_cmd *request = command;
	struct port *port = port_of_viid(be32toh(request->op_to_viid));
	u32 mode = be32toh(request->ien_to_len16);

	if (!port)
		return FW_EINVAL;
	if (mode & FW_VI_ENABLE_CMD_LED_F)
		return FW_SUCCESS;
	port->vi.enabled = GET(mode, FW_VI_ENABLE_CMD_IEN, 1);
	wire_enable(port->wire, port->vi.enabled);
	return FW_SUCCESS;
}

/* Nothing is hashed, so the table is never looked at. */
int command_rss_table(void *command)
{
	const struct fw_rss_ind_tbl_cmd *table = command;

	if (!port_of_viid(be32toh(table->op_to_viid)) ||
	    be16toh(table->startidx) + be16toh(table->niqid) > RSS_TABLE_SIZE)
		return FW_EINVAL;
	return FW_SUCCESS;
}

int command_rss_config(void *command)
{
	struct fw_rss_vi_config_cmd *config = command;
	struct port *port = port_of_viid(be32toh(config->op_to_viid));

	if (!port)
		return FW_EINVAL;
	if (be32toh(config->op_to_viid) & FW_CMD_WRITE_F)
		port->vi.rss_word = be32toh(config->u.basicvirtual.defaultq_to_udpen);
	config->u.basicvirtual.defaultq_to_udpen = htobe32(port->vi.rss_word);
	return FW_SUCCESS;
}
