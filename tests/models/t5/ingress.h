/* SPDX-License-Identifier: GPL-2.0 */
/* What the egress half of the SGE needs of the ingress half. */
#ifndef T5_INGRESS_H
#define T5_INGRESS_H

#include "sge.h"

void ingress_reset(void);
void ingress_halt(void);

#endif
