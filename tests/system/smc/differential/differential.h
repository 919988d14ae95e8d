/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Runs scripts of socket calls over TCP and then over SMC, and compares what a
 * program can see. One process on one CPU holds both ends of each connection.
 *
 * A step is "[+|&]SOCKET CALL [ARGUMENT...]", and a script's steps are joined by
 * semicolons. Sockets are letters: l, m and b are on the server's side. After a
 * step the network is left to come to rest, but not after one marked "+". One
 * marked "&" may block, and runs in a thread.
 */
#ifndef DIFFERENTIAL_H
#define DIFFERENTIAL_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define TEXT_MAX	256
#define STEPS_MAX	80
#define END_NAMES	"abclm"

struct transport {
	const char *name;
	int family;
	int client_protocol;		/* in that family, or PROTOCOL_AF_SMC */
	int server_protocol;
	int subnet;			/* 10.7.SUBNET.1 calls 10.7.SUBNET.2 */
	const char *mode;		/* what smc_diag must say of an SMC socket */
	int fence[2];
};

#define PROTOCOL_AF_SMC	(-1)

struct end {
	int fd;				/* -1 while it is closed */
	bool is_smc;
	bool stuffed;			/* so how much is queued depends on the transport */
	size_t sent;
	double sent_at;

	int epoll;
	short events;			/* when last at rest */
	bool woken;			/* since then */

	bool busy;			/* it has a thread */
	pthread_t thread;
	atomic_int tid;
	atomic_bool finished;
	char job[TEXT_MAX];
	char job_result[TEXT_MAX];
};

struct step {
	char text[TEXT_MAX];
	char result[TEXT_MAX];
	char state[TEXT_MAX];
};

struct script {
	char name[TEXT_MAX];
	int count;
	struct step steps[STEPS_MAX];
};

/* calls.c */
extern struct transport *transport;

struct end *end_named(char name);
void open_end(struct end *end);
void close_end(struct end *end);
void make_call(struct end *end, const char *words, char *result);
double now(void);
__attribute__((__format__(printf, 2, 3))) void append(char *text, const char *format, ...);

/* uring.c */
long send_by_uring(int fd, const void *data, size_t len);

/* run.c */
extern double patience;

void prepare_transport(struct transport *t);
void begin_run(struct transport *t);
void end_run(void);
void record_step(struct script *script, const char *format, ...)
	__attribute__((__format__(printf, 2, 3)));
void print_script(const struct script *script, int steps);
bool replay(const struct script *script, struct transport *t);

/* random.c */
void record_random(struct script *script, unsigned int seed);

#endif
