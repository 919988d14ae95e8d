// SPDX-License-Identifier: GPL-2.0
/* An open umadN, and the agents that a program registers through it. */
#include <linux/compat.h>
#include <linux/nospec.h>
#include <linux/nsproxy.h>
#include <linux/unaligned.h>

#include "core/umad/umad.h"

#define VERB	"register_mad_agent"

/* What the two forms of the ioctl have in common. */
struct umad_registration {
	struct ib_mad_reg_req req;
	u32 qpn;
	u32 flags;
	u8 rmpp_version;
	bool enables_pkey;
};

static int umad_register_locked(struct umad_file *file, struct umad_registration *reg)
{
	struct ib_mad_agent *agent;
	int id = 0;

	lockdep_assert_held(&file->mutex);

	if (!file->device)
		return ib_refuse(NULL, VERB, -EPIPE, "the device has been removed");
	if (ib_check_max(file->device, VERB, reg, qpn, 1))
		return -EINVAL;
	while (file->agents[id].agent)
		if (++id == UMAD_MAX_AGENTS)
			return ib_refuse(file->device, VERB, -ENOMEM,
					 "the file has its limit of %u agents", UMAD_MAX_AGENTS);

	agent = ib_register_mad_agent(file->device, file->port->num,
				      reg->qpn ? IB_QPT_GSI : IB_QPT_SMI,
				      reg->req.mgmt_class ? &reg->req : NULL, reg->rmpp_version,
				      umad_sent, umad_received, &file->agents[id], reg->flags);
	if (IS_ERR(agent))
		return PTR_ERR(agent);

	file->agents[id].agent = agent;
	if (reg->enables_pkey && !file->has_registered)
		WRITE_ONCE(file->hdr_size, sizeof(struct ib_user_mad_hdr));
	file->has_registered = true;
	return id;
}

static void umad_agent_drop(struct umad_agent *slot)
{
	lockdep_assert_held(&slot->file->mutex);

	if (slot->agent)
		ib_unregister_mad_agent(slot->agent);
	slot->agent = NULL;
}

static int umad_unregister(struct umad_file *file, u32 id)
{
	struct umad_agent *slot = &file->agents[array_index_nospec(id, UMAD_MAX_AGENTS)];

	guard(mutex)(&file->mutex);

	if (id >= UMAD_MAX_AGENTS || !slot->agent)
		return ib_refuse(file->device, "unregister_mad_agent", -EINVAL,
				 "no agent has id %u", id);
	umad_agent_drop(slot);
	return 0;
}

static int umad_register(struct umad_file *file, struct umad_registration *reg,
			 u32 __user *user_id)
{
	int id;

	mutex_lock(&file->mutex);
	id = umad_register_locked(file, reg);
	mutex_unlock(&file->mutex);
	if (id < 0)
		return id;

	if (put_user(id, user_id)) {
		umad_unregister(file, id);
		return -EFAULT;
	}
	return 0;
}

static int umad_ioctl_register(struct umad_file *file, struct ib_user_mad_reg_req __user *arg)
{
	struct umad_registration reg = {};
	struct ib_user_mad_reg_req user;

	if (copy_from_user(&user, arg, sizeof(user)))
		return -EFAULT;

	reg.qpn = user.qpn;
	reg.rmpp_version = user.rmpp_version;
	reg.req.mgmt_class = user.mgmt_class;
	reg.req.mgmt_class_version = user.mgmt_class_version;
	memcpy(reg.req.oui, user.oui, sizeof(user.oui));

	/* The mask is made of the program's longs. */
	if (in_compat_syscall())
		bitmap_from_arr32(reg.req.method_mask, (u32 *)user.method_mask,
				  IB_MGMT_MAX_METHODS);
	else
		memcpy(reg.req.method_mask, user.method_mask, sizeof(user.method_mask));
	return umad_register(file, &reg, &arg->id);
}

static int umad_ioctl_register2(struct umad_file *file, struct ib_user_mad_reg_req2 __user *arg)
{
	struct umad_registration reg = { .enables_pkey = true };
	struct ib_user_mad_reg_req2 user;

	if (copy_from_user(&user, arg, sizeof(user)))
		return -EFAULT;

	/* This is how a program learns which flags there are. */
	if (user.flags & ~IB_USER_MAD_REG_FLAGS_CAP) {
		if (put_user(IB_USER_MAD_REG_FLAGS_CAP, &arg->flags))
			return -EFAULT;
		return ib_refuse(NULL, VERB, -EINVAL, "flags %#x are unknown", user.flags);
	}
	if (user.mgmt_class && ib_check_max(NULL, VERB, &user, oui, GENMASK(23, 0)))
		return -EINVAL;

	reg.qpn = user.qpn;
	reg.flags = user.flags;
	reg.rmpp_version = user.rmpp_version;
	reg.req.mgmt_class = user.mgmt_class;
	reg.req.mgmt_class_version = user.mgmt_class_version;
	put_unaligned_be24(user.oui, reg.req.oui);
	bitmap_from_arr64(reg.req.method_mask, user.method_mask, IB_MGMT_MAX_METHODS);
	return umad_register(file, &reg, &arg->id);
}

static int umad_ioctl_enable_pkey(struct umad_file *file)
{
	guard(mutex)(&file->mutex);

	if (file->has_registered)
		return ib_refuse(file->device, "enable_pkey", -EINVAL,
				 "the header cannot change once an agent has been registered");
	WRITE_ONCE(file->hdr_size, sizeof(struct ib_user_mad_hdr));
	return 0;
}

static long umad_ioctl(struct file *filp, unsigned int cmd, unsigned long value)
{
	struct umad_file *file = filp->private_data;
	void __user *arg = (void __user *)value;
	u32 id;

	switch (cmd) {
	case IB_USER_MAD_ENABLE_PKEY:
		return umad_ioctl_enable_pkey(file);
	case IB_USER_MAD_REGISTER_AGENT:
		return umad_ioctl_register(file, arg);
	case IB_USER_MAD_REGISTER_AGENT2:
		return umad_ioctl_register2(file, arg);
	case IB_USER_MAD_UNREGISTER_AGENT:
		return get_user(id, (u32 __user *)arg) ?: umad_unregister(file, id);
	default:
		return -ENOTTY;
	}
}

/* Whether the calling process may open a node of the port. */
int umad_check_access(struct umad_port *port, const char *verb)
{
	lockdep_assert_held(&port->mutex);

	if (!port->device)
		return ib_refuse(NULL, verb, -ENXIO, "the device has been removed");
	if (!rdma_dev_access_netns(port->device, current->nsproxy->net_ns))
		return ib_refuse(port->device, verb, -EPERM,
				 "the device belongs to another network namespace");
	return 0;
}

static int umad_open(struct inode *inode, struct file *filp)
{
	struct umad_port *port = umad_port_of(inode);
	struct umad_file *file;
	int err;

	guard(mutex)(&port->mutex);

	err = umad_check_access(port, "open_umad");
	if (err)
		return err;
	file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	if (!file)
		return -ENOMEM;

	file->port = port;
	file->net = get_net(current->nsproxy->net_ns);
	file->device = port->device;
	file->hdr_size = sizeof(struct ib_user_mad_hdr_old);
	for (int id = 0; id < UMAD_MAX_AGENTS; id++)
		file->agents[id].file = file;
	mutex_init(&file->mutex);
	spin_lock_init(&file->lock);
	INIT_LIST_HEAD(&file->unread);
	hash_init(file->transactions);
	init_waitqueue_head(&file->readable);

	list_add(&file->node, &port->files);
	filp->private_data = file;
	return stream_open(inode, filp);
}

/* Leaves the file with nothing of the device's. Doing it twice is harmless. */
void umad_file_revoke(struct umad_file *file)
{
	lockdep_assert_held(&file->port->mutex);

	guard(mutex)(&file->mutex);
	WRITE_ONCE(file->device, NULL);
	for (int id = 0; id < UMAD_MAX_AGENTS; id++)
		umad_agent_drop(&file->agents[id]);
	umad_discard_unread(file);
	wake_up_all(&file->readable);
}

static int umad_release(struct inode *inode, struct file *filp)
{
	struct umad_file *file = filp->private_data;

	scoped_guard(mutex, &file->port->mutex) {
		umad_file_revoke(file);
		list_del(&file->node);
	}
	put_net(file->net);
	mutex_destroy(&file->mutex);
	kfree(file);
	return 0;
}

const struct file_operations umad_fops = {
	.owner = THIS_MODULE,
	.open = umad_open,
	.release = umad_release,
	.read = umad_read,
	.write = umad_write,
	.poll = umad_poll,
	.unlocked_ioctl = umad_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
