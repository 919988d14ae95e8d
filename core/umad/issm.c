// SPDX-License-Identifier: GPL-2.0
/* issmN: while a program holds it open, the port says that it has a subnet manager. */
#include "core/umad/umad.h"

static int umad_issm_announce(struct umad_port *port, bool has_sm)
{
	struct ib_port_modify modify = {
		.set_port_cap_mask = has_sm ? IB_PORT_SM : 0,
		.clr_port_cap_mask = has_sm ? 0 : IB_PORT_SM,
	};

	lockdep_assert_held(&port->mutex);
	return ib_modify_port(port->device, port->num, 0, &modify);
}

/* Sets *@taken, and returns 0, if another program has it. */
static int umad_issm_claim(struct umad_port *port, bool *taken)
{
	int err;

	guard(mutex)(&port->mutex);

	err = umad_check_access(port, "open_issm");
	*taken = !err && port->has_sm;
	if (err || *taken)
		return err;

	err = umad_issm_announce(port, true);
	WRITE_ONCE(port->has_sm, !err);
	return err;
}

static int umad_issm_open(struct inode *inode, struct file *filp)
{
	struct umad_port *port = umad_port_of(inode);
	bool taken;
	int err;

	for (;;) {
		err = umad_issm_claim(port, &taken);
		if (!taken)
			return err ?: nonseekable_open(inode, filp);
		if (filp->f_flags & O_NONBLOCK)
			return ib_refuse(NULL, "open_issm", -EAGAIN,
					 "another subnet manager has issm%u open", port->index);
		if (wait_event_interruptible(port->issm_wait, !READ_ONCE(port->has_sm)))
			return -ERESTARTSYS;
	}
}

/* The caller wakes those who wait. */
void umad_issm_revoke(struct umad_port *port)
{
	lockdep_assert_held(&port->mutex);

	if (port->has_sm)
		umad_issm_announce(port, false);
	WRITE_ONCE(port->has_sm, false);
}

static int umad_issm_release(struct inode *inode, struct file *filp)
{
	struct umad_port *port = umad_port_of(inode);

	scoped_guard(mutex, &port->mutex)
		umad_issm_revoke(port);
	wake_up_all(&port->issm_wait);
	return 0;
}

const struct file_operations umad_issm_fops = {
	.owner = THIS_MODULE,
	.open = umad_issm_open,
	.release = umad_issm_release,
};
