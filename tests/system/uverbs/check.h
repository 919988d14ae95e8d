/* SPDX-License-Identifier: GPL-2.0 */
/* The guest's half of the uverbs suite: one program, which runs the scenario that is named. */
#ifndef CHECK_H
#define CHECK_H

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define PAGE			4096UL
#define GID_INDEX		1
#define ALL_ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
				 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND)

void check_equal(long long actual, long long expected, const char *text, const char *file,
		 int line);
void *check_made(void *object, const char *text, const char *file, int line);

/* Each ends the program if it does not hold. */
#define EQUAL(actual, expected)	check_equal(actual, expected, #actual, __FILE__, __LINE__)
#define CHECK(condition)	check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define OK(call)		check_equal(call, 0, #call, __FILE__, __LINE__)
#define MADE(call)		check_made(call, #call, __FILE__, __LINE__)
#define NOT_MADE(call, error)	check_equal((call) ? 0 : errno, error, #call, __FILE__, __LINE__)
#define FAILS(call, error) \
	check_equal((long)(call) == -1 ? errno : 0, error, #call, __FILE__, __LINE__)

struct scenario {
	const char *name;
	void (*run)(void);
};

/* Starts a function. The linker gathers them into the table that main() searches. */
#define SCENARIO(name)									\
	static void run_##name(void);							\
	static const struct scenario __attribute__((used, section("scenarios")))	\
		scenario_##name = { #name, run_##name };				\
	static void run_##name(void)

extern const struct scenario __start_scenarios[], __stop_scenarios[];

/* A context with two RC QPs that are connected to each other. */
struct rig {
	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp[2];
	char *memory;
};

#define RIG_MEMORY	(256 * PAGE)

extern const union ibv_gid multicast_group;

struct ibv_context *open_device(void);
void open_rig(struct rig *rig);
void *map_memory(size_t size);
struct ibv_qp_init_attr qp_attr(struct ibv_cq *cq, enum ibv_qp_type type);
struct ibv_qp *create_qp(struct rig *rig, enum ibv_qp_type type, struct ibv_srq *srq);
struct ibv_srq *create_srq(struct ibv_pd *pd);
struct ibv_ah_attr own_address(struct ibv_context *context);
int init_qp(struct ibv_qp *qp, uint32_t qkey);
int set_state(struct ibv_qp *qp, enum ibv_qp_state state);
void connect_qp(struct ibv_qp *qp, struct ibv_qp *peer);
void post_receive(struct rig *rig, struct ibv_qp *qp);
struct ibv_wc next_completion(struct ibv_cq *cq);
int post_write(struct rig *rig, void *from, uint64_t to, uint32_t rkey);

/* Writes 8 bytes through the rig's QPs, and returns the completion's status. */
int write_through(struct rig *rig, void *from, uint64_t to, uint32_t rkey);

/* A plain command by write(); returns 0 or an errno. */
int command(int fd, uint32_t code, void *request, size_t size, void *response, size_t room);
int extended_command(int fd, uint32_t code, const void *request, size_t size, void *response,
		     size_t room);

#define COMMAND(fd, code, request, response)					\
	command(fd, IB_USER_VERBS_CMD_##code, &(request), sizeof(request), &(response),	\
		sizeof(response))
#define ORDER(fd, code, request) \
	command(fd, IB_USER_VERBS_CMD_##code, &(request), sizeof(request), NULL, 0)

int poll_events(int fd, int timeout_ms);
long pinned_kib(void);
void become_nobody(void);

/* Tells the suite that the scenario is waiting for it. */
void announce(const char *word);

#endif
