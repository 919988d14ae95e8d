// SPDX-License-Identifier: GPL-2.0
/* A port's table of partition keys. */
#include "core/device.h"

int ib_pkeys_refresh(struct ib_port *port)
{
	lockdep_assert_held(&port->cache_lock);

	for (int i = 0; i < ib_port_immutable(port)->pkey_tbl_len; i++) {
		u16 pkey;
		int err = ib_query_pkey(port->device, port->num, i, &pkey);

		if (err)
			return err;
		WRITE_ONCE(port->pkeys[i], pkey);
	}
	return 0;
}

/* Asks the provider, and so may sleep. */
int ib_query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	int err = ib_check_port(device, "query_pkey", port);

	if (err)
		return err;
	if (!device->port_immutable[port].pkey_tbl_len)
		return ib_refuse(device, "query_pkey", -EOPNOTSUPP, "port %u has no P_Keys", port);

	return ib_check_range(device, "query_pkey", "index", index, 0,
			      device->port_immutable[port].pkey_tbl_len - 1) ?:
	       device->ops.query_pkey(device, port, index, pkey);
}
EXPORT_SYMBOL_GPL(ib_query_pkey);

int ib_get_cached_pkey(struct ib_device *device, u32 port, int index, u16 *pkey)
{
	if (!rdma_is_port_valid(device, port) || index < 0 ||
	    index >= device->port_immutable[port].pkey_tbl_len)
		return -EINVAL;
	*pkey = READ_ONCE(ib_port_of(device, port)->pkeys[index]);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_get_cached_pkey);

/**
 * ib_find_cached_pkey() - find a partition in a port's table
 * @device: the device
 * @port: the port
 * @pkey: the partition; its membership bit is ignored
 * @index: the first entry with full membership, or else the first with limited
 *
 * Return: 0, -ENOENT, or -EINVAL for a bad port.
 */
int ib_find_cached_pkey(struct ib_device *device, u32 port, u16 pkey, u16 *index)
{
	u16 partition = pkey & ~IB_PKEY_FULL_MEMBER;
	int found = -ENOENT;

	if (ib_check_port(device, "find_cached_pkey", port))
		return -EINVAL;

	/* Partition 0 is what an unused entry has. */
	for (int i = 0; partition && i < device->port_immutable[port].pkey_tbl_len; i++) {
		u16 entry = READ_ONCE(ib_port_of(device, port)->pkeys[i]);

		if (entry == (partition | IB_PKEY_FULL_MEMBER)) {
			found = i;
			break;
		}
		if (entry == partition && found < 0)
			found = i;
	}
	if (found < 0)
		return found;
	*index = found;
	return 0;
}
EXPORT_SYMBOL_GPL(ib_find_cached_pkey);

/* As ib_find_cached_pkey(), after asking the provider for the table. May sleep. */
int ib_find_pkey(struct ib_device *device, u32 port, u16 pkey, u16 *index)
{
	int err = ib_check_port(device, "find_pkey", port);

	if (err)
		return err;
	scoped_guard(mutex, &ib_port_of(device, port)->cache_lock)
		err = ib_pkeys_refresh(ib_port_of(device, port));
	return err ?: ib_find_cached_pkey(device, port, pkey, index);
}
EXPORT_SYMBOL_GPL(ib_find_pkey);
