/* SPDX-License-Identifier: GPL-2.0 */
/* AF_IB socket addresses, and the guard of the interfaces that take commands by write(). */
#ifndef _RDMA_IB_H
#define _RDMA_IB_H

#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/socket.h>
#include <linux/string.h>
#include <linux/types.h>

/* A GID, under the names that librdmacm gives its parts. */
struct ib_addr {
	union {
		u8 sib_raw[16];
		u8 sib_addr8[16];
		__be16 sib_addr16[8];
		__be32 sib_addr32[4];
		__be64 sib_addr64[2];
		struct {
			__be64 sib_subnet_prefix;
			__be64 sib_interface_id;
		};
	};
};

/* User space shares this layout. */
struct sockaddr_ib {
	sa_family_t sib_family;
	__be16 sib_pkey;
	__be32 sib_flowinfo;
	struct ib_addr sib_addr;
	__be64 sib_sid;		/* the service id, which ends in the port number */
	__be64 sib_sid_mask;	/* which of its bits count */
	u64 sib_scope_id;
};

static inline bool ib_addr_any(const struct ib_addr *addr)
{
	return !addr->sib_subnet_prefix && !addr->sib_interface_id;
}

static inline bool ib_addr_loopback(const struct ib_addr *addr)
{
	return !addr->sib_subnet_prefix && addr->sib_interface_id == cpu_to_be64(1);
}

static inline int ib_addr_cmp(const struct ib_addr *a, const struct ib_addr *b)
{
	return memcmp(a->sib_raw, b->sib_raw, sizeof(a->sib_raw));
}

/*
 * A command names memory for its response, so whoever can be made to write()
 * chosen bytes can be made to overwrite itself: a setuid program whose stderr
 * is the device, say. Only the credentials that opened @file may write to it.
 */
static inline bool ib_safe_file_access(const struct file *file)
{
	return current_cred() == file->f_cred;
}

#endif
