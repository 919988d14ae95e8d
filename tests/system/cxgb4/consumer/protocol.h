/* SPDX-License-Identifier: GPL-2.0 */
/* What `endpoint serve` does for its clients: it echoes every send that is not one of these. */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <linux/types.h>

#define WINDOW_SIZE	(512 * 1024)	/* which the client may read and write */
#define MESSAGE_SIZE	(96 * 1024)	/* the longest send */
#define READ_DEPTH	4

enum {
	NOTE_WHERE = 0x77686572,	/* the reply names the window */
	NOTE_INVALIDATE,		/* the reply invalidates the note's STag */
};

struct note {
	__u32 kind;
	__u32 stag;
	__u64 address;
};

#endif
