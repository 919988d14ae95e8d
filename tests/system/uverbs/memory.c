// SPDX-License-Identifier: GPL-2.0
/* Scenarios on pinned memory. */
#include "check.h"

#include <sys/resource.h>

static void limit_memlock(rlim_t bytes)
{
	struct rlimit limit = { bytes, bytes };

	OK(setrlimit(RLIMIT_MEMLOCK, &limit));
}

SCENARIO(memlock)
{
	char *memory = map_memory(1 << 20);
	struct ibv_mr *mr;
	struct ibv_pd *pd;

	/* CAP_IPC_LOCK is above the limit. */
	limit_memlock(64 << 10);
	pd = MADE(ibv_alloc_pd(open_device()));
	OK(ibv_dereg_mr(MADE(ibv_reg_mr(pd, memory, 1 << 20, ALL_ACCESS))));

	become_nobody();
	NOT_MADE(ibv_reg_mr(pd, memory, 1 << 20, ALL_ACCESS), ENOMEM);
	NOT_MADE(ibv_reg_mr(pd, memory + 1, 64 << 10, ALL_ACCESS), ENOMEM);
	mr = MADE(ibv_reg_mr(pd, memory, 64 << 10, ALL_ACCESS));
	EQUAL(pinned_kib(), 64);
	NOT_MADE(ibv_reg_mr(pd, memory, 1, ALL_ACCESS), ENOMEM);
	OK(ibv_dereg_mr(mr));
	EQUAL(pinned_kib(), 0);

	limit_memlock(0);
	NOT_MADE(ibv_reg_mr(pd, memory, 1, ALL_ACCESS), EPERM);
}

SCENARIO(deregistering_writes_nothing)
{
	struct ibv_pd *pd = MADE(ibv_alloc_pd(open_device()));
	char *memory = map_memory(PAGE);
	struct ibv_mr *mr = MADE(ibv_reg_mr(pd, memory, 1, IBV_ACCESS_LOCAL_WRITE));

	memory[PAGE - 1] = 1;
	OK(ibv_dereg_mr(mr));
	EQUAL(memory[PAGE - 1], 1);
}

SCENARIO(bad_memory)
{
	/* Long enough for the hole to come after a whole batch of pages. */
	const size_t size = 4100 * PAGE;
	struct ibv_pd *pd = MADE(ibv_alloc_pd(open_device()));
	char *memory = map_memory(size);
	struct ibv_pd stale = *pd;

	OK(munmap(memory + size - 2 * PAGE, PAGE));
	NOT_MADE(ibv_reg_mr(pd, memory, size, ALL_ACCESS), EFAULT);
	NOT_MADE(ibv_reg_mr(pd, memory, SIZE_MAX, ALL_ACCESS), EINVAL);
	NOT_MADE(ibv_reg_mr(pd, (void *)-PAGE, PAGE - 1, 0), EINVAL);
	NOT_MADE(ibv_reg_mr(pd, (void *)-(16 * PAGE), PAGE, 0), EFAULT);
	NOT_MADE(ibv_reg_mr(pd, memory, PAGE, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	stale.handle++;
	NOT_MADE(ibv_reg_mr(&stale, memory, PAGE, ALL_ACCESS), ENOENT);

	OK(mprotect(memory, PAGE, PROT_READ));
	NOT_MADE(ibv_reg_mr(pd, memory, PAGE, IBV_ACCESS_LOCAL_WRITE), EFAULT);
	NOT_MADE(ibv_reg_mr(pd, memory, PAGE, IBV_ACCESS_MW_BIND), EFAULT);
	OK(ibv_dereg_mr(MADE(ibv_reg_mr(pd, memory, PAGE, IBV_ACCESS_REMOTE_READ))));
	EQUAL(pinned_kib(), 0);
}

static long cgroup_mib(void)
{
	FILE *file = MADE(fopen("/sys/fs/cgroup/limited/memory.current", "r"));
	char text[32];

	MADE(fgets(text, sizeof(text), file));
	fclose(file);
	return strtol(text, NULL, 10) >> 20;
}

/* A ring of 16 MiB counts while it is mapped, also once its CQ is gone. */
SCENARIO(rings_are_charged)
{
	struct ibv_context *context = open_device();
	long before = cgroup_mib();
	struct ibv_cq *cq = MADE(ibv_create_cq(context, (1 << 18) - 1, NULL, NULL, 0));
	struct ib_uverbs_destroy_cq destroy = { .cq_handle = cq->handle };
	struct ib_uverbs_destroy_cq_resp destroyed;

	CHECK(cgroup_mib() >= before + 14);
	OK(COMMAND(context->cmd_fd, DESTROY_CQ, destroy, destroyed));
	CHECK(cgroup_mib() >= before + 14);
}

/* Without ibv_fork_init(): the device and the parent still share pages, and the child does not. */
SCENARIO(fork_keeps_pages)
{
	int status, go[2];
	struct rig rig;
	pid_t child;
	char *target;

	EQUAL(ibv_is_fork_initialized(), IBV_FORK_UNNEEDED);
	open_rig(&rig);
	target = rig.memory + PAGE;
	strcpy(target, "before");
	OK(pipe(go));

	child = fork();
	CHECK(child >= 0);
	if (!child) {
		EQUAL(read(go[0], &status, 1), 1);
		OK(strcmp(target, "before"));
		EQUAL(pinned_kib(), 0);
		_exit(0);
	}

	strcpy(target, "parent");
	strcpy(rig.memory, "device");
	OK(write_through(&rig, rig.memory, (uintptr_t)target, rig.mr->rkey));
	OK(strcmp(target, "device"));
	EQUAL(write(go[1], "", 1), 1);
	EQUAL(waitpid(child, &status, 0), child);
	OK(status);

	/* The child's exit closed its copies of the descriptors, and nothing of ours. */
	OK(write_through(&rig, rig.memory, (uintptr_t)target, rig.mr->rkey));
}

/* librxe has no ibv_rereg_mr(). */
static int rereg(struct ibv_mr *mr, uint32_t flags, struct ibv_pd *pd, void *start, size_t length,
		 int access)
{
	struct ib_uverbs_rereg_mr request = {
		.mr_handle = mr->handle,
		.flags = flags,
		.pd_handle = pd ? pd->handle : 0,
		.start = (uintptr_t)start,
		.hca_va = (uintptr_t)start,
		.length = length,
		.access_flags = access,
	};
	struct ib_uverbs_rereg_mr_resp response;
	int error = COMMAND(mr->context->cmd_fd, REREG_MR, request, response);

	if (!error)
		mr->rkey = response.rkey;
	return error;
}

SCENARIO(reregistration)
{
	char *first = map_memory(PAGE), *second = map_memory(4 * PAGE);
	const long base = RIG_MEMORY / 1024;
	struct ibv_pd *other;
	struct ibv_mr *mr;
	struct rig rig;

	open_rig(&rig);
	strcpy(rig.memory, "written");
	other = MADE(ibv_alloc_pd(rig.context));
	mr = MADE(ibv_reg_mr(other, first, PAGE, IBV_ACCESS_REMOTE_READ));

	OK(rereg(mr, IBV_REREG_MR_CHANGE_PD, rig.pd, NULL, 0, 0));
	OK(ibv_dealloc_pd(other));

	/* Write access needs a pin for writing, which read-only memory cannot give. */
	OK(mprotect(first, PAGE, PROT_READ));
	EQUAL(rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS), EFAULT);
	OK(mprotect(first, PAGE, PROT_READ | PROT_WRITE));
	OK(rereg(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));
	OK(write_through(&rig, rig.memory, (uintptr_t)first, mr->rkey));
	OK(strcmp(first, "written"));
	EQUAL(pinned_kib(), base + 4);

	EQUAL(rereg(mr, 0, NULL, NULL, 0, 0), EINVAL);
	EQUAL(rereg(mr, 8, NULL, NULL, 0, 0), EOPNOTSUPP);
	EQUAL(rereg(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, NULL, PAGE, 0), EFAULT);
	OK(rereg(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, second, 4 * PAGE, 0));
	EQUAL(pinned_kib(), base + 16);
	OK(write_through(&rig, rig.memory, (uintptr_t)second + 3 * PAGE, mr->rkey));
	OK(strcmp(second + 3 * PAGE, "written"));
	EQUAL(write_through(&rig, rig.memory, (uintptr_t)first, mr->rkey), IBV_WC_REM_ACCESS_ERR);

	OK(ibv_dereg_mr(mr));
	EQUAL(pinned_kib(), base);
}
