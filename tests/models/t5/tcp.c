// SPDX-License-Identifier: GPL-2.0
/*
 * lwIP runs the protocol, but knows nothing of the guest's network: there, the driver
 * chooses each connection's addresses, next hop, first sequence number and segment
 * size. So lwIP has one interface on an IPv4 network of its own, where each TCB's peer
 * has an address, and every segment is translated on its way in and out.
 */
#include <lwip/init.h>
#include <lwip/ip4.h>
#include <lwip/priv/tcp_priv.h>

#include "tcp.h"

#define INNER_LOCAL		0x0a000001
#define INNER_PEERS		0x0a010000
#define INNER_NETMASK		0xff000000
#define INNER_PORT		1	/* of every peer, and of our listener */
#define HOP_LIMIT		64
#define DONT_FRAGMENT		0x4000
#define ACK_DELAY		(2 * NSEC_PER_MSEC)

enum { OPTION_END, OPTION_NOP, OPTION_MSS, OPTION_SCALE };

struct tcp_counters tcp_counters[2];

static struct netif inner;
static struct tcb *tcbs[TIDS];
static struct timer slow_timer, ack_timer;

static void append(struct bytes *bytes, const void *data, size_t size)
{
	if (bytes->size + size > bytes->room) {
		bytes->room = 2 * (bytes->size + size);
		bytes->data = resize(bytes->data, bytes->room);
	}
	if (size)
		memcpy(bytes->data + bytes->size, data, size);
	bytes->size += size;
}

static void drop_front(struct bytes *bytes, size_t size)
{
	bytes->size -= size;
	if (size && bytes->size)
		memmove(bytes->data, bytes->data + size, bytes->size);
}

void tcp_read_ends(const struct packet *received, struct tcp_ends *ends)
{
	const u8 *source = received->ip + (received->ipv6 ? IPV6_SOURCE : IPV4_SOURCE);
	size_t size = received->ipv6 ? 16 : 4;

	memset(ends, 0, sizeof(*ends));
	ends->ipv6 = received->ipv6;
	memcpy(ends->remote, source, size);
	memcpy(ends->local, source + size, size);
	ends->remote_port = get_be16(received->transport + SEGMENT_SOURCE);
	ends->local_port = get_be16(received->transport + SEGMENT_DESTINATION);
}

static u8 *find_option(const u8 *segment, u8 kind, u8 size)
{
	const u8 *at = segment + SEGMENT_SIZE, *end = segment + segment_header_size(segment);

	while (end - at >= size && at[0] != OPTION_END) {
		if (at[0] == kind && at[1] == size)
			return (u8 *)at;
		at += at[0] == OPTION_NOP ? 1 : max(at[1], 2);
	}
	return NULL;
}

struct tcp_options_seen tcp_read_options(const u8 *segment)
{
	const u8 *mss = find_option(segment, OPTION_MSS, 4);
	const u8 *scale = find_option(segment, OPTION_SCALE, 3);

	return (struct tcp_options_seen){
		.mss = mss ? get_be16(mss + 2) : 0,
		.scales = scale,
		.scale = scale ? scale[2] : 0,
	};
}

static void hide_unwanted_scale(const struct tcb *tcb, u8 *syn)
{
	u8 *option = find_option(syn, OPTION_SCALE, 3);

	if (option && !tcb->scales)
		memset(option, OPTION_NOP, 3);
}

/* Writes an IP header at @ip, for @segment_size bytes that follow it. */
static struct packet wrap(u8 *ip, bool ipv6, const void *from, const void *to, u8 tos,
			  size_t segment_size)
{
	size_t header = ipv6 ? IPV6_SIZE : IPV4_SIZE;
	struct packet packet = { ip, ip + header, segment_size, ipv6, PROTOCOL_TCP };

	memset(ip, 0, header);
	if (ipv6) {
		put_be16(ip, 6 << 12 | tos << 4);
		ip[IPV6_PROTOCOL] = PROTOCOL_TCP;
		ip[IPV6_HOPS] = HOP_LIMIT;
		memcpy(mempcpy(ip + IPV6_SOURCE, from, 16), to, 16);
	} else {
		ip[0] = 4 << 4 | IPV4_SIZE / 4;
		ip[IPV4_TOS] = tos;
		put_be16(ip + IPV4_FRAGMENT, DONT_FRAGMENT);
		ip[IPV4_TTL] = HOP_LIMIT;
		ip[IPV4_PROTOCOL] = PROTOCOL_TCP;
		memcpy(mempcpy(ip + IPV4_SOURCE, from, 4), to, 4);
	}
	packet_finish_ip(&packet);
	return packet;
}

static void count_outgoing(struct tcb *tcb, const struct packet *packet, u32 sequence)
{
	struct tcp_counters *counters = &tcp_counters[tcb->ends.ipv6];
	u8 flags = packet->transport[SEGMENT_FLAGS];
	u32 length = packet->transport_size - segment_header_size(packet->transport) +
		     !!(flags & (FLAG_SYN | FLAG_FIN));

	counters->sent++;
	counters->resets += !!(flags & FLAG_RST);
	if (length && (s32)(sequence - tcb->sent_until) < 0)
		counters->retransmitted++;
	else if (length)
		tcb->sent_until = sequence + length;
}

static err_t translate_outgoing(struct netif *netif, struct pbuf *buffer, const ip4_addr_t *peer)
{
	u32 slot = be32toh(peer->addr) - INNER_PEERS, sequence;
	struct tcb *tcb = slot < TIDS ? tcbs[slot] : NULL;
	u8 frame[WIRE_MAX_FRAME], *segment;
	struct packet packet;

	if (!tcb)
		return ERR_OK;
	packet = wrap(frame + ETH_HLEN, tcb->ends.ipv6, tcb->ends.local, tcb->ends.remote, tcb->tos,
		      buffer->tot_len - IPV4_SIZE);
	segment = packet.transport;
	pbuf_copy_partial(buffer, segment, packet.transport_size, IPV4_SIZE);

	sequence = get_be32(segment + SEGMENT_SEQUENCE);
	if (segment[SEGMENT_FLAGS] & FLAG_SYN) {
		if (!tcb->syn_sent) {
			tcb->sequence_shift = tcb->first_sent - sequence;
			tcb->sent_until = sequence;
			tcb->syn_sent = true;
		}
		put_be16(find_option(segment, OPTION_MSS, 4) + 2, tcb->mss);
		hide_unwanted_scale(tcb, segment);
	}
	count_outgoing(tcb, &packet, sequence);
	put_be32(segment + SEGMENT_SEQUENCE, sequence + tcb->sequence_shift);
	put_be16(segment + SEGMENT_SOURCE, tcb->ends.local_port);
	put_be16(segment + SEGMENT_DESTINATION, tcb->ends.remote_port);
	packet_finish_transport(&packet);
	tcb->transmit(tcb, packet.ip, segment + packet.transport_size - packet.ip);
	return ERR_OK;
}

static void translate_incoming(struct tcb *tcb, const struct packet *outer)
{
	struct pbuf *buffer = pbuf_alloc(PBUF_RAW, IPV4_SIZE + outer->transport_size, PBUF_RAM);
	__be32 from = htobe32(INNER_PEERS + tcb->slot), to = htobe32(INNER_LOCAL);
	struct packet packet;
	u8 *segment;

	if (!buffer)
		die("lwIP is out of memory");
	packet = wrap(buffer->payload, false, &from, &to, 0, outer->transport_size);
	segment = memcpy(packet.transport, outer->transport, outer->transport_size);

	if (segment[SEGMENT_FLAGS] & FLAG_SYN && !tcb->established) {
		hide_unwanted_scale(tcb, segment);
		tcb->peer = tcp_read_options(segment);
		tcb->first_received = get_be32(segment + SEGMENT_SEQUENCE);
	}
	put_be32(segment + SEGMENT_ACKNOWLEDGED,
		 get_be32(segment + SEGMENT_ACKNOWLEDGED) - tcb->sequence_shift);
	put_be16(segment + SEGMENT_SOURCE, INNER_PORT);
	put_be16(segment + SEGMENT_DESTINATION, tcb->inner_port);
	packet_finish_transport(&packet);
	tcp_counters[tcb->ends.ipv6].received++;
	ip4_input(buffer, &inner);
}

static err_t on_receive(void *context, struct tcp_pcb *pcb, struct pbuf *chain, err_t error)
{
	struct tcb *tcb = context;

	if (!chain) {
		tcb->peer_closed = true;
		return ERR_OK;
	}
	for (const struct pbuf *piece = chain; piece; piece = piece->next)
		append(&tcb->received, piece->payload, piece->len);
	pbuf_free(chain);
	return ERR_OK;
}

static err_t on_acknowledged(void *context, struct tcp_pcb *pcb, u16_t size)
{
	struct tcb *tcb = context;

	tcb->bytes_acknowledged += size;
	return ERR_OK;
}

static err_t on_established(void *context, struct tcp_pcb *pcb, err_t error)
{
	struct tcb *tcb = context;

	if (!pcb || !tcb)
		return ERR_VAL;
	tcb->established = true;
	return ERR_OK;
}

/* lwIP has freed the PCB. */
static void on_gone(void *context, err_t error)
{
	struct tcb *tcb = context;

	tcb->pcb = NULL;
	if (error == ERR_CLSD)
		tcb->close_acknowledged = true;
	else
		tcb->failure = error == ERR_RST ? TCB_RESET : TCB_TIMED_OUT;
	timer_start(&tcb->failure_timer, 0);
}

static void report_failure(struct timer *timer)
{
	struct tcb *tcb = container_of(timer, struct tcb, failure_timer);

	tcb->changed(tcb);
}

static void adopt(struct tcb *tcb, struct tcp_pcb *pcb)
{
	if (!pcb)
		die("lwIP made no PCB");
	tcb->pcb = pcb;
	tcb->failure_timer.fire = report_failure;
	tcp_arg(pcb, tcb);
	tcp_recv(pcb, on_receive);
	tcp_sent(pcb, on_acknowledged);
	tcp_err(pcb, on_gone);
	tcp_nagle_disable(pcb);
	if (!timer_pending(&slow_timer))
		timer_start(&slow_timer, TCP_SLOW_INTERVAL * NSEC_PER_MSEC);
}

static void disown(struct tcb *tcb, bool send_reset)
{
	tcp_err(tcb->pcb, NULL);
	tcp_abandon(tcb->pcb, send_reset);
	tcb->pcb = NULL;
}

void tcb_connect(struct tcb *tcb)
{
	ip_addr_t peer = IPADDR4_INIT(htobe32(INNER_PEERS + tcb->slot));

	tcbs[tcb->slot] = tcb;
	adopt(tcb, tcp_new());
	if (tcp_connect(tcb->pcb, &peer, INNER_PORT, on_established) != ERR_OK)
		die("lwIP cannot connect");
	tcb->inner_port = tcb->pcb->local_port;
}

void tcb_accept(struct tcb *tcb, const struct packet *syn)
{
	struct tcp_pcb *pcb;

	tcbs[tcb->slot] = tcb;
	tcb->inner_port = INNER_PORT;
	translate_incoming(tcb, syn);
	for (pcb = tcp_active_pcbs; pcb; pcb = pcb->next)
		if (be32toh(ip_2_ip4(&pcb->remote_ip)->addr) == INNER_PEERS + tcb->slot)
			break;
	adopt(tcb, pcb);
}

static void flush(struct tcb *tcb)
{
	struct tcp_pcb *pcb = tcb->pcb;
	size_t size;

	if (!pcb || !tcb->established)
		return;
	pcb->mss = tcb->mss;
	/* lwIP chose its first window for segments of 1460 bytes, and does not split ours. */
	if (pcb->cwnd < pcb->mss)
		pcb->cwnd = pcb->mss;
	size = min(tcb->unsent.size, tcp_sndbuf(pcb));
	if (size && tcp_write(pcb, tcb->unsent.data, size, TCP_WRITE_FLAG_COPY) == ERR_OK)
		drop_front(&tcb->unsent, size);
	if (tcb->closing && !tcb->unsent.size && !tcb->fin_queued)
		tcb->fin_queued = tcp_shutdown(pcb, false, true) == ERR_OK;
	tcp_output(pcb);
}

void tcb_input(struct tcb *tcb, const struct packet *packet)
{
	if (!tcb->pcb)
		return;
	translate_incoming(tcb, packet);

	if (tcb->pcb && (tcb->pcb->state == FIN_WAIT_2 || tcb->pcb->state == TIME_WAIT))
		tcb->close_acknowledged = true;
	/* lwIP would free it later without a word. */
	if (tcb->pcb && tcb->pcb->state == TIME_WAIT)
		disown(tcb, false);
	if (!timer_pending(&ack_timer))
		timer_start(&ack_timer, ACK_DELAY);
	flush(tcb);
	tcb->changed(tcb);
}

bool tcb_has_room(const struct tcb *tcb)
{
	return tcb->pcb && !tcb->closing && !tcb->unsent.size && tcp_sndbuf(tcb->pcb) >= tcb->mss;
}

void tcb_write(struct tcb *tcb, const void *data, size_t size)
{
	if (tcb->closing)
		return;
	append(&tcb->unsent, data, size);
	tcb->bytes_written += size;
	flush(tcb);
}

void tcb_consume(struct tcb *tcb, size_t size)
{
	drop_front(&tcb->received, size);
}

void tcb_open_window(struct tcb *tcb, size_t size)
{
	for (size_t piece; size && tcb->pcb; size -= piece) {
		piece = min(size, 0xffffU);
		tcp_recved(tcb->pcb, piece);
	}
}

void tcb_close(struct tcb *tcb)
{
	tcb->closing = true;
	flush(tcb);
}

void tcb_end(struct tcb *tcb, bool send_reset)
{
	if (tcb->pcb)
		disown(tcb, send_reset);
	if (tcbs[tcb->slot] == tcb)
		tcbs[tcb->slot] = NULL;
	timer_stop(&tcb->failure_timer);
	free(tcb->received.data);
	free(tcb->unsent.data);
	tcb->received = (struct bytes){};
	tcb->unsent = (struct bytes){};
}

static void run_slow_timer(struct timer *timer)
{
	tcp_slowtmr();
	if (tcp_active_pcbs)
		timer_start(timer, TCP_SLOW_INTERVAL * NSEC_PER_MSEC);
}

static void send_delayed_acks(struct timer *timer)
{
	tcp_fasttmr();
}

static err_t init_interface(struct netif *netif)
{
	netif->output = translate_outgoing;
	netif->mtu = WIRE_MAX_FRAME;
	return ERR_OK;
}

void tcp_engine_start(void)
{
	ip4_addr_t address = { htobe32(INNER_LOCAL) }, mask = { htobe32(INNER_NETMASK) };
	struct tcp_pcb *listener;

	lwip_init();
	netif_add(&inner, &address, &mask, NULL, NULL, init_interface, ip4_input);
	netif_set_link_up(&inner);
	netif_set_up(&inner);

	listener = tcp_new();
	if (!listener || tcp_bind(listener, IP4_ADDR_ANY, INNER_PORT) != ERR_OK)
		die("lwIP cannot listen");
	tcp_accept(tcp_listen(listener), on_established);

	slow_timer.fire = run_slow_timer;
	ack_timer.fire = send_delayed_acks;
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		struct tcp_counters *counters = &tcp_counters[ipv6];
		int version = ipv6 ? 6 : 4;

		counter_register(&counters->received, "tcp%d.received", version);
		counter_register(&counters->sent, "tcp%d.sent", version);
		counter_register(&counters->retransmitted, "tcp%d.retransmitted", version);
		counter_register(&counters->resets, "tcp%d.resets", version);
	}
}
