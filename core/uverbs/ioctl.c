// SPDX-License-Identifier: GPL-2.0
/*
 * RDMA_VERBS_IOCTL: the methods that no command can stand in for. libibverbs
 * tries a method for most verbs, and when that gives EPROTONOSUPPORT uses the
 * command from then on, so that error is normal and has no logged reason.
 */
#include <linux/nospec.h>

#include "command.h"

#define MAX_ATTRS	64

enum arg_kind {
	ARG_UNKNOWN,
	ARG_NUMBER,	/* of 4 or 8 bytes, in the attribute itself */
	ARG_INPUT,	/* likewise if it fits, or else at an address */
	ARG_OUTPUT,	/* at an address */
	ARG_NEW_FD,	/* returned in the attribute itself */
};

struct arg_spec {
	u8 kind;
	bool required;
	u16 min_len;
};

#define NUMBER			{ ARG_NUMBER, true }
#define NEW_FD			{ ARG_NEW_FD, true }
#define OUTPUT(size)		{ ARG_OUTPUT, true, size }
#define OPTIONAL_OUTPUT(size)	{ ARG_OUTPUT, false, size }
#define OPTIONAL_INPUT		{ ARG_INPUT, false }

/* A method without @handler is one that has no command to fall back on, and is not offered. */
struct method {
	u16 object;
	u16 id;
	const char *name;
	uverbs_handler *handler;
	struct arg_spec args[UVERBS_MAX_ARGS];
};

static const struct method methods[] = {
	{
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_INVOKE_WRITE,
		"invoke_write", uverbs_method_invoke_write, {
			[UVERBS_ATTR_WRITE_CMD] = NUMBER,
			[UVERBS_ATTR_CORE_IN] = OPTIONAL_INPUT,
			[UVERBS_ATTR_CORE_OUT] = OPTIONAL_OUTPUT(0),
		},
	}, {
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT,
		"get_context", uverbs_method_get_context, {
			[UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS] = OPTIONAL_OUTPUT(sizeof(u32)),
			[UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT] = OPTIONAL_OUTPUT(sizeof(u64)),
		},
	}, {
		UVERBS_OBJECT_ASYNC_EVENT, UVERBS_METHOD_ASYNC_EVENT_ALLOC,
		"alloc_async_event", uverbs_method_alloc_async_event, {
			[UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE] = NEW_FD,
		},
	}, {
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT,
		"query_port", uverbs_method_query_port, {
			[UVERBS_ATTR_QUERY_PORT_PORT_NUM] = NUMBER,
			[UVERBS_ATTR_QUERY_PORT_RESP] =
				OUTPUT(offsetofend(struct ib_uverbs_query_port_resp_ex, reserved)),
		},
	}, {
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_ENTRY,
		"query_gid", uverbs_method_query_gid_entry, {
			[UVERBS_ATTR_QUERY_GID_ENTRY_PORT] = NUMBER,
			[UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX] = NUMBER,
			[UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS] = NUMBER,
			[UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY] =
				OUTPUT(sizeof(struct ib_uverbs_gid_entry)),
		},
	}, {
		UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_GID_TABLE,
		"query_gid_table", uverbs_method_query_gid_table, {
			[UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE] = NUMBER,
			[UVERBS_ATTR_QUERY_GID_TABLE_FLAGS] = { ARG_NUMBER, false },
			[UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES] = OUTPUT(0),
			[UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES] = OUTPUT(sizeof(u64)),
		},
	},
	{ UVERBS_OBJECT_MR, UVERBS_METHOD_ADVISE_MR, "advise_mr" },
	{ UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, "reg_dmabuf_mr" },
	{ UVERBS_OBJECT_MR, UVERBS_METHOD_DM_MR_REG, "reg_dm_mr" },
	{ UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, "alloc_dm" },
	{ UVERBS_OBJECT_COUNTERS, UVERBS_METHOD_COUNTERS_CREATE, "create_counters" },
};

/* Every method may carry the provider's buffers, which take the slots after its own. */
enum {
	SLOT_PROVIDER_IN = UVERBS_MAX_ARGS,
	SLOT_PROVIDER_OUT,
	SLOTS
};

static const struct method *find_method(const struct ib_uverbs_ioctl_hdr *header)
{
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (methods[i].object == header->object_id && methods[i].id == header->method_id)
			return &methods[i];
	return NULL;
}

static struct arg_spec find_arg(const struct method *method, u16 id, unsigned int *slot)
{
	if (id < UVERBS_MAX_ARGS) {
		*slot = array_index_nospec(id, UVERBS_MAX_ARGS);
		return method->args[*slot];
	}
	if (id == UVERBS_ATTR_UHW_IN) {
		*slot = SLOT_PROVIDER_IN;
		return (struct arg_spec)OPTIONAL_INPUT;
	}
	*slot = SLOT_PROVIDER_OUT;
	return (struct arg_spec) { id == UVERBS_ATTR_UHW_OUT ? ARG_OUTPUT : ARG_UNKNOWN };
}

static int decode_number(struct uverbs_call *call, const struct ib_uverbs_attr *attr, u64 *value)
{
	u32 word;

	if (attr->len == sizeof(*value)) {
		*value = attr->data;
	} else if (attr->len == sizeof(word)) {
		memcpy(&word, &attr->data, sizeof(word));
		*value = word;
	} else {
		return uverbs_refuse(call, -EINVAL, "attribute %#x has length %u, not 4 or 8",
				     attr->attr_id, attr->len);
	}
	return 0;
}

/* @attr is our copy of @user. */
static int decode_arg(struct uverbs_call *call, struct arg_spec spec,
		      const struct ib_uverbs_attr *attr, struct ib_uverbs_attr __user *user,
		      struct uverbs_arg *arg)
{
	u16 flags = attr->flags | UVERBS_ATTR_F_VALID_OUTPUT;

	if (attr->len < spec.min_len)
		return uverbs_refuse(call, -EINVAL,
				     "attribute %#x has length %u, below the minimum of %u",
				     attr->attr_id, attr->len, spec.min_len);

	arg->len = attr->len;
	arg->buffer = u64_to_user_ptr(attr->data);
	switch (spec.kind) {
	case ARG_NUMBER:
		return decode_number(call, attr, &arg->value);
	case ARG_INPUT:
		if (attr->len <= sizeof(attr->data))
			arg->buffer = &user->data;
		return 0;
	case ARG_NEW_FD:
		arg->len = sizeof(user->data_s64);
		arg->buffer = &user->data_s64;
		return uverbs_clear(call, arg->buffer, arg->len);
	default:
		return uverbs_clear(call, arg->buffer, arg->len) ?:
		       uverbs_copy_out(call, &user->flags, &flags, sizeof(flags));
	}
}

static int decode_args(struct uverbs_call *call, const struct method *method,
		       struct ib_uverbs_attr __user *user, unsigned int count,
		       struct uverbs_arg *args)
{
	const u16 known_flags = UVERBS_ATTR_F_MANDATORY | UVERBS_ATTR_F_VALID_OUTPUT;
	unsigned long seen = 0;
	unsigned int slot;

	for (; count; count--, user++) {
		struct ib_uverbs_attr attr;
		struct arg_spec spec;
		int err;

		err = uverbs_copy_in(call, &attr, user, sizeof(attr));
		if (err)
			return err;

		spec = find_arg(method, attr.attr_id, &slot);
		if (spec.kind == ARG_UNKNOWN) {
			if (attr.flags & UVERBS_ATTR_F_MANDATORY)
				return -EPROTONOSUPPORT;
			continue;
		}
		if (seen & BIT(slot))
			return uverbs_refuse(call, -EINVAL, "attribute %#x is given twice",
					     attr.attr_id);
		seen |= BIT(slot);

		err = uverbs_check_unused(call, -EINVAL, "flags", attr.flags & ~known_flags) ?:
		      uverbs_check_unused(call, -EINVAL, "attr_data", attr.attr_data.reserved) ?:
		      decode_arg(call, spec, &attr, user, &args[slot]);
		if (err)
			return err;
	}

	for (slot = 0; slot < UVERBS_MAX_ARGS; slot++)
		if (method->args[slot].required && !(seen & BIT(slot)))
			return uverbs_refuse(call, -EINVAL, "attribute %#x is missing", slot);
	return 0;
}

static int check_header(struct uverbs_call *call, const struct ib_uverbs_ioctl_hdr *header)
{
	size_t length = struct_size(header, attrs, header->num_attrs);

	if (header->length != length)
		return uverbs_refuse(call, -EINVAL, "length %u is not the %zu of %u attributes",
				     header->length, length, header->num_attrs);
	if (header->reserved1 || header->reserved2)
		return uverbs_refuse(call, -EPROTONOSUPPORT, "a reserved field is not 0");
	if (header->driver_id != call->device->ops.driver_id)
		return uverbs_refuse(call, -EINVAL, "driver_id %u is not the device's, %u",
				     header->driver_id, call->device->ops.driver_id);
	return ib_check_max(call->device, call->verb, header, num_attrs, MAX_ATTRS);
}

long uverbs_ioctl(struct file *filp, unsigned int cmd, unsigned long arg)
{
	struct ib_uverbs_ioctl_hdr __user *user = (void __user *)arg;
	struct ib_uverbs_file *file = filp->private_data;
	struct uverbs_call call = uverbs_call_on(file, "ioctl");
	struct uverbs_arg args[SLOTS] = {};
	struct ib_uverbs_ioctl_hdr header;
	const struct method *method;
	int err;

	if (cmd != RDMA_VERBS_IOCTL)
		return -ENOTTY;

	err = uverbs_copy_in(&call, &header, user, sizeof(header)) ?: check_header(&call, &header);
	if (err)
		return err;

	method = find_method(&header);
	if (!method)
		return -EPROTONOSUPPORT;
	call.verb = method->name;
	if (!method->handler)
		return uverbs_refuse(&call, -EOPNOTSUPP, "the method is not supported");

	err = decode_args(&call, method, user->attrs, header.num_attrs, args);
	if (err)
		return err;
	call.args = args;
	call.udata.inbuf = args[SLOT_PROVIDER_IN].buffer;
	call.udata.inlen = args[SLOT_PROVIDER_IN].len;
	call.udata.outbuf = args[SLOT_PROVIDER_OUT].buffer;
	call.udata.outlen = args[SLOT_PROVIDER_OUT].len;

	/* This one has a request yet to fetch before it enters the gate. */
	if (method->handler == uverbs_method_invoke_write)
		return uverbs_method_invoke_write(&call);
	return uverbs_run(&call, method->handler, method->handler != uverbs_method_get_context);
}
