// SPDX-License-Identifier: GPL-2.0
/* Preloaded by 'smcctl run': a request for a TCP socket gets an SMC socket. */

#include <dlfcn.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "smcctl.h"

typedef int socket_fn(int domain, int type, int protocol);

static bool keep_domain;

/* Before the program can change its environment. */
static void __attribute__((constructor)) read_environment(void)
{
	keep_domain = getenv(INET_VARIABLE);
}

int socket(int domain, int type, int protocol)
{
	static __thread socket_fn *next;

	if (!next)
		next = dlsym(RTLD_NEXT, "socket");

	if ((domain != AF_INET && domain != AF_INET6) ||
	    (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) != SOCK_STREAM ||
	    (protocol != IPPROTO_IP && protocol != IPPROTO_TCP))
		return next(domain, type, protocol);
	if (keep_domain)
		return next(domain, type, INET_PROTOCOL_SMC);
	return next(AF_SMC, type, domain == AF_INET6 ? SMCPROTO_SMC6 : SMCPROTO_SMC);
}
