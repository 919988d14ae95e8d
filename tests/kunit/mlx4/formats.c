// SPDX-License-Identifier: GPL-2.0
/* The files of mlx4_ib that need no adapter, for a kernel without mlx4_core. */
#include "hw/mlx4/cqe.c"
#include "hw/mlx4/headers.c"
#include "hw/mlx4/qpc.c"
#include "hw/mlx4/wqe.c"
