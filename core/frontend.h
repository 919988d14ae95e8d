/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What ib_core offers the modules beside it that face user space: ib_uverbs,
 * ib_umad and the connection managers. It is no interface for anybody else, so
 * it is exported in the symbol namespace IB_CORE_PRIVATE.
 */
#ifndef _CORE_FRONTEND_H
#define _CORE_FRONTEND_H

#include <rdma/ib_provider.h>

#define IB_NO_PORT	U32_MAX

/**
 * struct ib_client_nl_info - netlink's question about a character device
 * @port: in: the port that was named, which is valid, or %IB_NO_PORT
 * @cdev: out: the device; the core takes its own reference
 * @abi: out: the version of its interface
 * @names_driver: out: the answer is to include the provider's driver id
 */
struct ib_client_nl_info {
	u32 port;
	struct device *cdev;
	u64 abi;
	bool names_driver;
};

#define MODULE_ALIAS_RDMA_CLIENT(name) MODULE_ALIAS("rdma-client-" name)

/* Returns, held, the interface of whichever client claims those parameters, or NULL. */
struct net_device *ib_get_net_dev_by_params(struct ib_device *device, u32 port, u16 pkey,
					    const union ib_gid *gid, const struct sockaddr *addr);

/* A process, or else a module. */
struct ib_owner {
	struct pid *pid;
	const char *module;
};

/* As ib_refuse(), but a worker names @owner in place of itself. */
#define ib_refuse_for(owner, device, verb, err, ...) ({			\
	int __err = (err);						\
									\
	ib_report_refusal_for(owner, device, verb, __err, __VA_ARGS__);	\
	__err;								\
})
__printf(5, 6) void ib_report_refusal_for(const struct ib_owner *owner,
					  const struct ib_device *device, const char *verb, int err,
					  const char *fmt, ...);

/* Returns 0, or -EINVAL with a reason. */
int ib_check_port(const struct ib_device *device, const char *verb, u32 port);

/* Names the namespace of a RoCE GID, even while its address is away. */
u64 ib_gid_net_cookie(const struct ib_gid_attr *attr);

/* A file under ports/N in sysfs. */
struct ib_port_attribute {
	struct attribute attr;
	ssize_t (*show)(struct ib_device *device, u32 port, struct ib_port_attribute *attr,
			char *buf);
	ssize_t (*store)(struct ib_device *device, u32 port, struct ib_port_attribute *attr,
			 const char *buf, size_t count);
};

/* For a client's add and remove. The groups show in the device's own namespace only. */
int ib_port_add_groups(struct ib_device *device, u32 port, const struct attribute_group **groups);
void ib_port_remove_groups(struct ib_device *device, u32 port,
			   const struct attribute_group **groups);

/**
 * struct ib_resource_query - who asks "rdma resource" for what
 * @net: the asker's namespace
 * @port: the port that was named, or %IB_NO_PORT
 * @privileged: the asker has CAP_NET_ADMIN, and so may see keys
 */
struct ib_resource_query {
	const struct net *net;
	u32 port;
	bool privileged;
};

/*
 * Puts an object's own attributes into @msg; the core adds its number and its
 * owner. Returns 0, -EMSGSIZE, or -ENOENT to leave the object out. It may sleep,
 * and holds up ib_resource_publish() and ib_resource_unpublish() meanwhile.
 */
typedef int ib_resource_fill_t(struct sk_buff *msg, struct ib_resource *res,
			       const struct ib_resource_query *query);

/* Set before the first CM id is published; cleared after the last is gone. */
void ib_set_cm_id_filler(ib_resource_fill_t *fill);

/* Takes a message of iwpmd's, from a sender with CAP_NET_ADMIN. Clearing it waits for it. */
typedef int ib_port_mapper_t(struct sk_buff *skb, struct nlmsghdr *header,
			     struct netlink_ext_ack *extack);
void ib_set_port_mapper(ib_port_mapper_t *receive);

/* The kernel's end of NETLINK_RDMA in a namespace. */
struct sock *ib_netlink_socket(struct net *net);

/*
 * The life cycle of an object that the core does not allocate itself. A NULL
 * @module makes the calling process its owner. Once unpublish has returned, no
 * netlink dump looks at it.
 */
int ib_resource_reserve(struct ib_device *device, struct ib_resource *res,
			enum ib_resource_type type, const char *module);
void ib_resource_publish(struct ib_device *device, struct ib_resource *res);
void ib_resource_unpublish(struct ib_device *device, struct ib_resource *res);
void ib_resource_release(struct ib_device *device, struct ib_resource *res);

/*
 * The verbs on behalf of a process. They check all that their kernel twins do,
 * count the object against the device's limits and the rdma cgroup, and give a
 * reason for each refusal. The kernel's own verbs query and destroy the result;
 * destroying returns -EBUSY while other objects depend on it. The caller keeps
 * an object from being destroyed while it uses it or makes another that does.
 */

/* Sets udata->context. The context belongs to the caller's network namespace. */
struct ib_ucontext *ib_alloc_ucontext(struct ib_device *device, struct ib_uverbs_file *file,
				      struct ib_udata *udata);
void ib_dealloc_ucontext(struct ib_ucontext *context);

struct ib_pd *ib_alloc_pd_user(struct ib_udata *udata);
struct ib_ah *ib_create_ah_user(struct ib_pd *pd, struct rdma_ah_attr *attr,
				struct ib_udata *udata);

struct ib_cq *ib_create_cq_user(ib_comp_handler comp_handler,
				void (*event_handler)(struct ib_event *, void *), void *cq_context,
				const struct ib_cq_init_attr *attr, struct ib_udata *udata);
int ib_resize_cq_user(struct ib_cq *cq, int cqe, struct ib_udata *udata);

struct ib_srq *ib_create_srq_user(struct ib_pd *pd, struct ib_srq_init_attr *attr,
				  struct ib_udata *udata);
int ib_modify_srq_user(struct ib_srq *srq, struct ib_srq_attr *attr, int mask,
		       struct ib_udata *udata);

/* ib_modify_qp() serves users too. It and ib_create_ah_user() set the address's type. */
struct ib_qp *ib_create_qp_user(struct ib_pd *pd, struct ib_qp_init_attr *attr,
				struct ib_udata *udata);
void ib_detach_all_mcast(struct ib_qp *qp);

/* Call ib_check_user_mr() before pinning. The caller releases @umem after the MR. */
int ib_check_user_mr(struct ib_device *device, const char *verb, u64 start, u64 length, u64 iova,
		     unsigned int access);
struct ib_mr *ib_reg_mr_user(struct ib_pd *pd, struct ib_umem *umem, u64 iova, int access,
			     struct ib_udata *udata);
int ib_rereg_mr_user(struct ib_mr *mr, struct ib_mr_change *change);

struct ib_mw *ib_alloc_mw_user(struct ib_pd *pd, enum ib_mw_type type, struct ib_udata *udata);
void ib_dealloc_mw(struct ib_mw *mw);

#endif
