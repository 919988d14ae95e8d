// SPDX-License-Identifier: GPL-2.0
/* To be preloaded: a program's second rdma_connect() prints "holding", and waits for SIGUSR1. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdio.h>

static void hold(void)
{
	sigset_t release;
	int number;

	sigemptyset(&release);
	sigaddset(&release, SIGUSR1);
	sigprocmask(SIG_BLOCK, &release, NULL);
	fputs("holding\n", stderr);
	sigwait(&release, &number);
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param)
{
	int (*real_connect)(struct rdma_cm_id *id, struct rdma_conn_param *param);
	static unsigned int calls;

	if (++calls == 2)
		hold();
	real_connect = dlsym(RTLD_NEXT, "rdma_connect");
	return real_connect(id, param);
}
