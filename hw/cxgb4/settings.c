// SPDX-License-Identifier: GPL-2.0
/* The parameters have the names and defaults that Linux's iw_cxgb4 gives them. */
#include <linux/module.h>
#include <linux/random.h>
#include <libcxgb_cm.h>

#include "settings.h"

static uint mpa_rev = 2;
module_param(mpa_rev, uint, 0644);
MODULE_PARM_DESC(mpa_rev, "highest MPA revision: 1 or 2 (2)");

static bool crc_enabled = true;
module_param(crc_enabled, bool, 0644);
MODULE_PARM_DESC(crc_enabled, "ask for MPA CRCs (1)");

static bool markers_enabled;
module_param(markers_enabled, bool, 0644);
MODULE_PARM_DESC(markers_enabled, "ask for MPA markers (0)");

static bool peer2peer = true;
module_param(peer2peer, bool, 0644);
MODULE_PARM_DESC(peer2peer, "let either side send first (1)");

static uint p2p_type = 1;
module_param(p2p_type, uint, 0644);
MODULE_PARM_DESC(p2p_type, "the initiator says that it is ready with: 0 a WRITE, 1 a READ (1)");

static uint c4iw_max_read_depth = 32;
module_param(c4iw_max_read_depth, uint, 0644);
MODULE_PARM_DESC(c4iw_max_read_depth, "limit on a connection's IRD and ORD (32)");

static uint ep_timeout_secs = 60;
module_param(ep_timeout_secs, uint, 0644);
MODULE_PARM_DESC(ep_timeout_secs, "seconds for a step of connecting or closing, 1 to 3600 (60)");

static uint rcv_win = SZ_256K;
module_param(rcv_win, uint, 0644);
MODULE_PARM_DESC(rcv_win, "TCP receive window in bytes, 1 KiB to 32 MiB (262144)");

static uint snd_win = SZ_128K;
module_param(snd_win, uint, 0644);
MODULE_PARM_DESC(snd_win, "TCP send buffer in bytes, 1 KiB to 32 MiB (131072)");

static bool enable_tcp_window_scaling = true;
module_param(enable_tcp_window_scaling, bool, 0644);
MODULE_PARM_DESC(enable_tcp_window_scaling, "use TCP window scaling (1)");

static bool enable_tcp_timestamps;
module_param(enable_tcp_timestamps, bool, 0644);
MODULE_PARM_DESC(enable_tcp_timestamps, "use TCP timestamps (0)");

static bool enable_tcp_sack;
module_param(enable_tcp_sack, bool, 0644);
MODULE_PARM_DESC(enable_tcp_sack, "use selective acknowledgements (0)");

static bool enable_ecn;
module_param(enable_ecn, bool, 0644);
MODULE_PARM_DESC(enable_ecn, "use explicit congestion notification (0)");

static bool nocong;
module_param(nocong, bool, 0644);
MODULE_PARM_DESC(nocong, "do without congestion control (0)");

static uint dack_mode;
module_param(dack_mode, uint, 0644);
MODULE_PARM_DESC(dack_mode, "the adapter's mode of delaying ACKs, 0 to 3 (0)");

bool rnic_fast_registration = true;
module_param_named(fastreg_support, rnic_fast_registration, bool, 0444);
MODULE_PARM_DESC(fastreg_support, "advertise fast registration (1)");

bool rnic_fetch_lists = true;
module_param_named(use_dsgl, rnic_fetch_lists, bool, 0444);
MODULE_PARM_DESC(use_dsgl, "let the adapter fetch page lists by DMA, if it can (1)");

struct mpa_policy rnic_mpa_settings(unsigned int adapters_max_depth)
{
	enum mpa_rtr rtr = READ_ONCE(p2p_type) ? MPA_RTR_READ : MPA_RTR_WRITE;

	return (struct mpa_policy) {
		.revision = clamp(READ_ONCE(mpa_rev), 1, 2),
		.crc = READ_ONCE(crc_enabled),
		.markers = READ_ONCE(markers_enabled),
		.rtr = READ_ONCE(peer2peer) ? rtr : MPA_RTR_NONE,
		.max_depth = min3(READ_ONCE(c4iw_max_read_depth), adapters_max_depth, (u32)U8_MAX),
	};
}

struct cpl_tcp rnic_tcp_settings(void)
{
	u32 window = clamp(READ_ONCE(rcv_win), SZ_1K, SZ_32M);

	return (struct cpl_tcp) {
		.receive_window = window,
		.window_scale = cxgb_compute_wscale(window),
		.delayed_ack_mode = min(READ_ONCE(dack_mode), 3),
		.scaling = READ_ONCE(enable_tcp_window_scaling),
		.timestamps = READ_ONCE(enable_tcp_timestamps),
		.sack = READ_ONCE(enable_tcp_sack),
		.ecn = READ_ONCE(enable_ecn),
		.no_congestion_control = READ_ONCE(nocong),
		/* Chosen so that the payload after the handshake is aligned to 8 bytes. */
		.first_seq = round_down(get_random_u32(), 8) + (READ_ONCE(peer2peer) ? 3 : -1),
	};
}

u32 rnic_send_window(void)
{
	return clamp(READ_ONCE(snd_win), SZ_1K, SZ_32M);
}

unsigned long rnic_step_timeout(void)
{
	return clamp(READ_ONCE(ep_timeout_secs), 1, 3600) * HZ;
}
