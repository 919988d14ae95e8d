/* SPDX-License-Identifier: GPL-2.0 */
/* A peer of the card's, in the messages that an adapter would send about it. */
#ifndef _TESTS_CXGB4_PEER_H
#define _TESTS_CXGB4_PEER_H

#include "tests/kunit/cxgb4/card.h"
#include "tests/kunit/rdmacm/consumer.h"

#define PEER_IPV4	"192.0.2.9"
#define PEER_IPV6	"2001:db8::9"
#define PEER_TID	5
#define SERVICE_PORT	4711

/* Revision 2 with CRCs, in peer-to-peer mode with a READ. The IRD is 4, and the ORD 2. */
#define PEER_REQUEST	"MPA ID Req Frame\x50\x02\x00\x09\x80\x04\x40\x02hello"
#define PEER_REPLY	"MPA ID Rep Frame\x50\x02\x00\x0b\x80\x04\x40\x02welcome"

/* Returns a consumer whose route to the peer is resolved, and that has no QP yet. */
struct consumer *peer_find(struct card *card, const char *address);

/* The steps from rdma_connect() to ESTABLISHED; peer_connect() takes them all. */
void peer_hear_open(struct card *card, const void *open);
void peer_connect(struct card *card, struct consumer *client);

/* A SYN to the card's one listener, and the ACK that completes the TCP handshake. */
void peer_syn(struct card *card, u16 port);
void peer_ack(struct card *card);

void peer_send(struct card *card, const void *data, size_t len);
#define PEER_SENDS(card, text)	peer_send(card, text, sizeof(text) - 1)

/* A message that is only a word: an opcode such as CPL_PEER_CLOSE, and its status. */
void peer_signal(struct card *card, u8 opcode, u32 word);

#endif
