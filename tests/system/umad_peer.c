// SPDX-License-Identifier: GPL-2.0
/*
 * Both ends of a vendor class, through libibumad on rxe0:
 *
 *   umad_peer serve
 *   umad_peer ask GID_INDEX ADDRESS answer|ignore|unknown BYTES
 *
 * The server answers a Get with its data inverted. More than a MAD holds goes by RMPP.
 */
#include <err.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <infiniband/umad_types.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define CLASS		0x32
#define OUI		0x001405
#define HEADERS		offsetof(struct umad_vendor_packet, data)
#define MAD_SIZE	((int)sizeof(struct umad_packet))
#define ATTR_ANSWER	0x10
#define ATTR_IGNORE	0x11

static int port;

static uint8_t pattern(int offset)
{
	return offset % 251;
}

/* Starts with room for one MAD, as opensm does, and is told if it needs more. */
static struct ib_user_mad *receive(int *len)
{
	struct ib_user_mad *umad = NULL;
	int result;

	*len = MAD_SIZE;
	do {
		umad = realloc(umad, umad_size() + *len);
		result = umad_recv(port, umad, len, -1);
	} while (result < 0 && errno == ENOSPC);
	if (result < 0)
		errx(1, "umad_recv: %s", strerror(-result));
	return umad;
}

static void serve(void)
{
	struct umad_reg_attr attr = {
		.mgmt_class = CLASS,
		.mgmt_class_version = 1,
		.method_mask = { 1 << UMAD_METHOD_GET },
		.oui = OUI,
		.rmpp_version = UMAD_RMPP_VERSION,
	};
	uint32_t agent;
	int len;

	if (umad_register2(port, &attr, &agent))
		err(1, "umad_register2");
	puts("ready");

	for (;;) {
		struct ib_user_mad *umad = receive(&len);
		struct umad_vendor_packet *mad = umad_get_mad(umad);
		uint8_t *bytes = umad_get_mad(umad);

		printf("request of %zu bytes\n", len - HEADERS);
		for (int i = HEADERS; i < len; i++)
			bytes[i] ^= 0xff;
		mad->mad_hdr.method = UMAD_METHOD_GET_RESP;
		if (!umad_status(umad) && ntohs(mad->mad_hdr.attr_id) == ATTR_ANSWER &&
		    umad_send(port, agent, umad, len, 0, 10))
			err(1, "umad_send");
		free(umad);
	}
}

static struct ib_user_mad *make_request(const char *kind, int len)
{
	struct ib_user_mad *umad = umad_alloc(1, umad_size() + len);
	struct umad_vendor_packet *mad = umad_get_mad(umad);
	uint8_t *bytes = umad_get_mad(umad);

	mad->mad_hdr = (struct umad_hdr) {
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = CLASS,
		.class_version = 1,
		.method = strcmp(kind, "unknown") ? UMAD_METHOD_GET : UMAD_METHOD_SET,
		.tid = htobe64(0xffffffff00001234),
		.attr_id = htons(strcmp(kind, "ignore") ? ATTR_ANSWER : ATTR_IGNORE),
	};
	mad->oui[1] = OUI >> 8;
	mad->oui[2] = OUI & 0xff;
	if (len > MAD_SIZE)
		mad->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	for (int i = HEADERS; i < len; i++)
		bytes[i] = pattern(i);
	return umad;
}

static void ask(int gid_index, const char *address, const char *kind, int len)
{
	int agent = umad_register_oui(port, CLASS, UMAD_RMPP_VERSION,
				      (uint8_t[]) { 0, OUI >> 8, OUI & 0xff }, NULL);
	int timeout_ms = strcmp(kind, "ignore") ? 20000 : 100;
	struct ib_user_mad *umad = make_request(kind, len);
	struct umad_hdr *hdr;
	int wrong = 0;

	if (agent < 0)
		err(1, "umad_register_oui");
	umad_set_addr(umad, 0, 1, 0, UMAD_QKEY);
	umad->addr.grh_present = 1;
	umad->addr.gid_index = gid_index;
	umad->addr.hop_limit = 64;
	if (inet_pton(AF_INET6, address, umad->addr.gid) != 1)
		errx(2, "%s is no IPv6 address", address);
	if (umad_send(port, agent, umad, len, timeout_ms, 2))
		err(1, "umad_send");

	umad = receive(&len);
	hdr = umad_get_mad(umad);
	printf("id %#x: ", (uint32_t)be64toh(hdr->tid));
	if (umad_status(umad)) {
		puts(strerror(umad_status(umad)));
		return;
	}
	if (hdr->status) {
		printf("status %#x\n", ntohs(hdr->status));
		return;
	}
	for (int i = HEADERS; i < len; i++)
		wrong += ((uint8_t *)hdr)[i] + pattern(i) != 0xff;
	printf("%zu bytes, %d wrong\n", len - HEADERS, wrong);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	port = umad_open_port("rxe0", 1);
	if (port < 0)
		errx(1, "umad_open_port: %s", strerror(-port));

	if (argc == 2 && !strcmp(argv[1], "serve"))
		serve();
	else if (argc == 6 && !strcmp(argv[1], "ask"))
		ask(atoi(argv[2]), argv[3], argv[4], HEADERS + atoi(argv[5]));
	else
		errx(2, "see the top of the source for the usage");
	return 0;
}
