/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Injected failures. The control command "fail NAME [SKIP [STATUS]]" lets NAME
 * succeed SKIP times and then fail once. What the names mean is up to the model:
 * see fault_known in struct model.
 */
#ifndef MODEL_FAULT_H
#define MODEL_FAULT_H

#include "base.h"

/* Whether @name must fail this time. *@status keeps its value unless one was given. */
bool fault_due(const char *name, unsigned int *status);

#endif
