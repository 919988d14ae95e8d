/* SPDX-License-Identifier: GPL-2.0 */
/* The one life cycle of verbs objects. */
#ifndef _CORE_RESOURCE_H
#define _CORE_RESOURCE_H

#include "core/device.h"

/*
 * An object is made by ib_object_reserve(), the provider's verb and
 * ib_resource_publish(), after which nothing can fail. It is destroyed by
 * ib_resource_unpublish(), the provider's verb and ib_object_free().
 *
 * ib_object_reserve() returns the zeroed object, or an ERR_PTR(). Its owner is
 * the calling process if there is a @context, and else @module.
 */
void *ib_object_reserve(struct ib_device *device, enum ib_resource_type type,
			struct ib_ucontext *context, const char *module, gfp_t gfp);
void ib_object_free(struct ib_device *device, struct ib_resource *res);

/* Returns 0, or -EBUSY with a reason if @usecnt says that @users depend on the object. */
int ib_check_unused(const struct ib_device *device, const char *verb, const atomic_t *usecnt,
		    const char *users);

static inline struct ib_ucontext *ib_udata_context(const struct ib_udata *udata)
{
	return udata ? udata->context : NULL;
}

static inline int ib_refuse_absent(const struct ib_device *device, const char *verb)
{
	return ib_refuse(device, verb, -EOPNOTSUPP, "the provider cannot do it");
}

const char *ib_resource_name(enum ib_resource_type type);
void ib_resources_init(struct ib_device *device);
void ib_resources_start(struct ib_device *device);
void ib_resources_report_leaks(struct ib_device *device);
void ib_resources_free(struct ib_device *device);
int ib_cgroup_register(struct ib_device *device);
void ib_cgroup_unregister(struct ib_device *device);

#endif
