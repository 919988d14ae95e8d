// SPDX-License-Identifier: GPL-2.0
/*
 * clc_peer connect|accept OURS THEIRS PORT [HEX | reply | again | pause]...
 *
 * Announces SMC in its SYN, or echoes that in its SYN-ACK, and then sends
 * whatever it is told to, which no socket can be made to do. It speaks just
 * enough TCP for a cable without loss, from an address that the kernel here does
 * not own and so does not answer for.
 */

#include <arpa/inet.h>
#include <err.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <linux/if_ether.h>
#include <linux/types.h>

struct packet {
	struct iphdr ip;
	struct tcphdr tcp;
	__u8 rest[1400];
};

static const __u8 smc_option[] = { 1, 1, 254, 6, 0xe2, 0xd4, 0xc3, 0xd9 };

static struct sockaddr_in peer = { .sin_family = AF_INET };
static struct in_addr source;
static __u32 seq = 1000, ack;
static __be16 source_port;
static int raw, tap;

static __be16 checksum(const struct packet *p, size_t len)
{
	const __u8 *bytes = (const __u8 *)&p->ip.saddr;
	__u32 sum = IPPROTO_TCP + len;

	/* The addresses lie just before the segment. */
	for (size_t i = 0; i < 2 * sizeof(p->ip.saddr) + len; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	return htons(~sum);
}

static void transmit(__u8 flags, const void *rest, size_t len)
{
	size_t options = flags & TH_SYN ? len : 0;
	struct packet p = {
		.ip = { .version = 4, .ihl = 5, .ttl = 64, .protocol = IPPROTO_TCP,
			.saddr = source.s_addr, .daddr = peer.sin_addr.s_addr },
		.tcp = { .th_sport = source_port, .th_dport = peer.sin_port,
			 .th_seq = htonl(seq), .th_ack = htonl(ack), .th_off = 5 + options / 4,
			 .th_flags = flags, .th_win = htons(30000) },
	};

	memcpy(p.rest, rest, len);
	p.tcp.th_sum = checksum(&p, sizeof(p.tcp) + len);
	if (sendto(raw, &p, sizeof(p.ip) + sizeof(p.tcp) + len, 0, (void *)&peer,
		   sizeof(peer)) < 0)
		err(1, "sendto");
	seq += flags & TH_SYN ? 1 : len;
}

static struct packet receive(void)
{
	struct packet p;

	do {
		if (recv(tap, &p, sizeof(p), 0) < 0)
			err(1, "recv");
	} while (p.ip.protocol != IPPROTO_TCP || p.ip.daddr != source.s_addr ||
		 p.tcp.th_dport != source_port);
	return p;
}

/* Waits for the next segment that is more than an acknowledgment, and prints it. */
static void print_reply(void)
{
	for (;;) {
		struct packet p = receive();
		int header, len;

		if (p.tcp.th_sport != peer.sin_port)
			continue;
		header = p.tcp.th_off * 4;
		len = ntohs(p.ip.tot_len) - sizeof(p.ip) - header;

		if (p.tcp.th_flags & TH_RST) {
			puts("reset");
			return;
		}
		if (p.tcp.th_flags & TH_SYN && !ack) {
			ack = ntohl(p.tcp.th_seq) + 1;
			transmit(TH_ACK, "", 0);
			puts("connected");
			return;
		}
		if (len && ntohl(p.tcp.th_seq) == ack) {
			ack += len;
			transmit(TH_ACK, "", 0);
			for (int i = 0; i < len; i++)
				printf("%02x", p.rest[header - sizeof(p.tcp) + i]);
			putchar('\n');
			return;
		}
	}
}

static void send_hex(const char *hex)
{
	__u8 data[1400];
	size_t len = 0;

	while (len < sizeof(data) && sscanf(hex + 2 * len, "%2hhx", &data[len]) == 1)
		len++;
	transmit(TH_ACK | TH_PUSH, data, len);
}

static void connect_to(__be16 port)
{
	static int count;

	peer.sin_port = port;
	source_port = htons(1024 + (getpid() * 64 + count++) % 60000);
	ack = 0;
	transmit(TH_SYN, smc_option, sizeof(smc_option));
	print_reply();
}

static void accept_at(__be16 port)
{
	struct packet p;
	bool offered;

	source_port = port;
	do {
		p = receive();
	} while (!(p.tcp.th_flags & TH_SYN));
	offered = memmem(p.rest, p.tcp.th_off * 4 - sizeof(p.tcp), smc_option + 2, 6);
	peer.sin_port = p.tcp.th_sport;
	ack = ntohl(p.tcp.th_seq) + 1;
	transmit(TH_SYN | TH_ACK, smc_option, offered ? sizeof(smc_option) : 0);
	puts(offered ? "echoed" : "plain");
}

int main(int argc, char **argv)
{
	void (*begin)(__be16 port);

	setvbuf(stdout, NULL, _IOLBF, 0);
	if (argc < 5 || !inet_aton(argv[2], &source) || !inet_aton(argv[3], &peer.sin_addr))
		errx(2, "usage: connect|accept OURS THEIRS PORT [HEX | reply | again | pause]...");
	begin = strcmp(argv[1], "accept") ? connect_to : accept_at;
	raw = socket(AF_INET, SOCK_RAW, IPPROTO_RAW);
	tap = socket(AF_PACKET, SOCK_DGRAM, htons(ETH_P_IP));
	if (raw < 0 || tap < 0)
		err(1, "socket");
	fputs("listening\n", stderr);

	begin(htons(atoi(argv[4])));
	for (int i = 5; i < argc; i++) {
		if (!strcmp(argv[i], "reply"))
			print_reply();
		else if (!strcmp(argv[i], "again"))
			begin(htons(atoi(argv[4])));
		else if (!strcmp(argv[i], "pause"))
			pause();
		else
			send_hex(argv[i]);
	}
	return 0;
}
