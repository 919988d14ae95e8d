/* SPDX-License-Identifier: GPL-2.0 */
/* The parts that work requests and CPL messages are made of. */
#ifndef T5_LAYOUTS_H
#define T5_LAYOUTS_H

#include "t5.h"

extern const struct layout wr_layout;
extern const struct layout open_layout;
extern const struct layout open6_layout;
extern const struct layout cpl_layout;
extern const struct layout opt0_layout;
extern const struct layout opt1_layout;
extern const struct layout opt2_layout;
extern const struct layout iss_layout;
extern const struct layout filter_layout;
extern const struct layout unlisten_layout;
extern const struct layout abort_layout;
extern const struct layout ack_layout;
extern const struct layout l2t_layout;
extern const struct layout tx_layout;
extern const struct layout mem_layout;
extern const struct layout sq_layout;
extern const struct layout rq_layout;
extern const struct layout cq_layout;
extern const struct layout init_layout;
extern const struct layout fini_layout;
extern const struct layout terminate_layout;
extern const struct layout tpte_layout;
extern const struct layout wqe_layout;
extern const struct layout send_layout;
extern const struct layout write_layout;
extern const struct layout write_cmpl_layout;
extern const struct layout read_layout;
extern const struct layout fr_layout;
extern const struct layout target_layout;
extern const struct layout immd_layout;
extern const struct layout isgl_layout;
extern const struct layout dsgl_layout;

#endif
