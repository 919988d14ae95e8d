/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Management datagrams: their common format (IBA volume 1, chapter 13), and
 * the agents that send and receive them. Names and signatures are Linux 6.12's.
 */
#ifndef _RDMA_IB_MAD_H
#define _RDMA_IB_MAD_H

#include <rdma/ib_verbs.h>
#include <uapi/rdma/ib_user_mad.h>

#define IB_MGMT_BASE_VERSION	1

enum {
	IB_MGMT_CLASS_SUBN_LID_ROUTED = 0x01,
	IB_MGMT_CLASS_SUBN_ADM = 0x03,
	IB_MGMT_CLASS_PERF_MGMT = 0x04,
	IB_MGMT_CLASS_BM = 0x05,
	IB_MGMT_CLASS_DEVICE_MGMT = 0x06,
	IB_MGMT_CLASS_CM = 0x07,
	IB_MGMT_CLASS_DEVICE_ADM = 0x10,
	IB_MGMT_CLASS_BIS = 0x12,
	IB_MGMT_CLASS_CONG_MGMT = 0x21,
	/* The MADs of these classes say whose they are, with an OUI. */
	IB_MGMT_CLASS_VENDOR_RANGE2_START = 0x30,
	IB_MGMT_CLASS_VENDOR_RANGE2_END = 0x4f,
	IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE = 0x81,
};

enum {
	IB_MGMT_METHOD_GET = 0x01,
	IB_MGMT_METHOD_SET = 0x02,
	IB_MGMT_METHOD_SEND = 0x03,
	IB_MGMT_METHOD_TRAP = 0x05,
	IB_MGMT_METHOD_REPORT = 0x06,
	IB_MGMT_METHOD_TRAP_REPRESS = 0x07,

	IB_MGMT_METHOD_RESP = 0x80,	/* a flag; the seven bits below it are the method */
	IB_MGMT_METHOD_GET_RESP = IB_MGMT_METHOD_RESP | IB_MGMT_METHOD_GET,
	IB_MGMT_METHOD_REPORT_RESP = IB_MGMT_METHOD_RESP | IB_MGMT_METHOD_REPORT,
};

#define IB_MGMT_MAX_METHODS	128

/* Two flags, and a code in bits 2 to 4. */
enum {
	IB_MGMT_MAD_STATUS_SUCCESS = 0,
	IB_MGMT_MAD_STATUS_BUSY = BIT(0),
	IB_MGMT_MAD_STATUS_REDIRECT_REQD = BIT(1),
	IB_MGMT_MAD_STATUS_BAD_VERSION = 1 << 2,
	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD = 2 << 2,
	IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB = 3 << 2,
	IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE = 7 << 2,
};

/* Where the data starts in each kind of MAD, and how much room is left for it. */
enum {
	IB_MGMT_MAD_SIZE = 256,

	IB_MGMT_MAD_HDR = 24,
	IB_MGMT_RMPP_HDR = 36,
	IB_MGMT_VENDOR_HDR = 40,
	IB_MGMT_SA_HDR = 56,
	IB_MGMT_DEVICE_HDR = 64,

	IB_MGMT_MAD_DATA = IB_MGMT_MAD_SIZE - IB_MGMT_MAD_HDR,
	IB_MGMT_RMPP_DATA = IB_MGMT_MAD_SIZE - IB_MGMT_RMPP_HDR,
	IB_MGMT_VENDOR_DATA = IB_MGMT_MAD_SIZE - IB_MGMT_VENDOR_HDR,
	IB_MGMT_SA_DATA = IB_MGMT_MAD_SIZE - IB_MGMT_SA_HDR,
	IB_MGMT_DEVICE_DATA = IB_MGMT_MAD_SIZE - IB_MGMT_DEVICE_HDR,
};

struct ib_mad_hdr {
	u8 base_version;
	u8 mgmt_class;
	u8 class_version;
	u8 method;
	__be16 status;
	__be16 class_specific;
	__be64 tid;
	__be16 attr_id;
	__be16 resv;
	__be32 attr_mod;
};

struct ib_mad {
	struct ib_mad_hdr mad_hdr;
	u8 data[IB_MGMT_MAD_DATA];
};

/* Baseboard management has one method, and marks its responses in the modifier. */
#define IB_BM_ATTR_MOD_RESP	cpu_to_be32(1)

static inline bool ib_response_mad(const struct ib_mad_hdr *hdr)
{
	if (hdr->mgmt_class == IB_MGMT_CLASS_BM && hdr->attr_mod & IB_BM_ATTR_MOD_RESP)
		return true;
	return hdr->method >= IB_MGMT_METHOD_RESP || hdr->method == IB_MGMT_METHOD_TRAP_REPRESS;
}

/* The reliable multi-packet protocol, which carries messages longer than a MAD. */

#define IB_MGMT_RMPP_VERSION	1

enum {
	IB_MGMT_RMPP_TYPE_DATA = 1,
	IB_MGMT_RMPP_TYPE_ACK,
	IB_MGMT_RMPP_TYPE_STOP,
	IB_MGMT_RMPP_TYPE_ABORT,
};

/* The low three bits of rmpp_rtime_flags; a response time takes the other five. */
enum {
	IB_MGMT_RMPP_FLAG_ACTIVE = BIT(0),
	IB_MGMT_RMPP_FLAG_FIRST = BIT(1),
	IB_MGMT_RMPP_FLAG_LAST = BIT(2),
};

enum {
	IB_MGMT_RMPP_STATUS_SUCCESS,
	IB_MGMT_RMPP_STATUS_RESX,	/* out of resources; the one status of a STOP */
	IB_MGMT_RMPP_STATUS_T2L = 118,	/* took too long */
	IB_MGMT_RMPP_STATUS_BAD_LEN,	/* the last flag and the length disagree */
	IB_MGMT_RMPP_STATUS_BAD_SEG,	/* the first flag and the number disagree */
	IB_MGMT_RMPP_STATUS_BADT,	/* no such type */
	IB_MGMT_RMPP_STATUS_W2S,	/* window too small */
	IB_MGMT_RMPP_STATUS_S2B,	/* segment number too big */
	IB_MGMT_RMPP_STATUS_BAD_STATUS,
	IB_MGMT_RMPP_STATUS_UNV,	/* no such version */
	IB_MGMT_RMPP_STATUS_TMR,	/* too many retries */
	IB_MGMT_RMPP_STATUS_UNSPEC,
};

struct ib_rmpp_hdr {
	u8 rmpp_version;
	u8 rmpp_type;
	u8 rmpp_rtime_flags;
	u8 rmpp_status;
	__be32 seg_num;
	__be32 paylen_newwin;
};

struct ib_rmpp_mad {
	struct ib_mad_hdr mad_hdr;
	struct ib_rmpp_hdr rmpp_hdr;
	u8 data[IB_MGMT_RMPP_DATA];
};

static inline u8 ib_get_rmpp_flags(const struct ib_rmpp_hdr *hdr)
{
	return hdr->rmpp_rtime_flags & GENMASK(2, 0);
}

struct ib_vendor_mad {
	struct ib_mad_hdr mad_hdr;
	struct ib_rmpp_hdr rmpp_hdr;
	u8 reserved;
	u8 oui[3];
	u8 data[IB_MGMT_VENDOR_DATA];
};

/* Which fields of a record an SA request means. */
typedef u64 __bitwise ib_sa_comp_mask;
#define IB_SA_COMP_MASK(bit)	((__force ib_sa_comp_mask)cpu_to_be64(BIT_ULL(bit)))

struct ib_sa_hdr {
	__be64 sm_key;
	__be16 attr_offset;
	__be16 reserved;
	ib_sa_comp_mask comp_mask;
} __packed;

struct ib_sa_mad {
	struct ib_mad_hdr mad_hdr;
	struct ib_rmpp_hdr rmpp_hdr;
	struct ib_sa_hdr sa_hdr;
	u8 data[IB_MGMT_SA_DATA];
} __packed;

/* The length of the headers that each MAD of a class starts with. */
static inline int ib_get_mad_data_offset(u8 mgmt_class)
{
	switch (mgmt_class) {
	case IB_MGMT_CLASS_VENDOR_RANGE2_START ... IB_MGMT_CLASS_VENDOR_RANGE2_END:
		return IB_MGMT_VENDOR_HDR;
	case IB_MGMT_CLASS_SUBN_ADM:
		return IB_MGMT_SA_HDR;
	case IB_MGMT_CLASS_BIS:
	case IB_MGMT_CLASS_DEVICE_ADM:
	case IB_MGMT_CLASS_DEVICE_MGMT:
		return IB_MGMT_DEVICE_HDR;
	default:
		return IB_MGMT_MAD_HDR;
	}
}

static inline bool ib_is_mad_class_rmpp(u8 mgmt_class)
{
	return ib_get_mad_data_offset(mgmt_class) >= IB_MGMT_RMPP_HDR;
}

/* The attribute that every class has. */
#define IB_MGMT_CLASSPORTINFO_ATTR_ID	cpu_to_be16(0x0001)

struct ib_class_port_info {
	u8 base_version;
	u8 class_version;
	__be16 capability_mask;
	__be32 cap_mask2_resp_time;

	u8 redirect_gid[16];
	__be32 redirect_tcslfl;
	__be16 redirect_lid;
	__be16 redirect_pkey;
	__be32 redirect_qp;
	__be32 redirect_qkey;

	u8 trap_gid[16];
	__be32 trap_tcslfl;
	__be16 trap_lid;
	__be16 trap_pkey;
	__be32 trap_hlqp;
	__be32 trap_qkey;
};

/* The flags that a provider's process_mad verb gets. Without them it checks the keys. */
enum ib_process_mad_flags {
	IB_MAD_IGNORE_MKEY = BIT(0),
	IB_MAD_IGNORE_BKEY = BIT(1),
};

/* What it returns. SUCCESS alone passes the MAD on to the registered agents. */
enum ib_mad_result {
	IB_MAD_RESULT_FAILURE = 0,
	IB_MAD_RESULT_SUCCESS = BIT(0),
	IB_MAD_RESULT_REPLY = BIT(1),
	IB_MAD_RESULT_CONSUMED = BIT(2),
};

/**
 * struct ib_mad_send_buf - a message to send
 * @mad: the headers and, straight after them, all of the data; comes zeroed
 * @mad_agent: whose it is
 * @hdr_len: length of the headers
 * @data_len: length of the data
 * @ah: where it goes. Make it on mad_agent->qp->pd, and keep it until the send
 *	handler runs.
 * @timeout_ms: how long to wait for a response after each try; 0 if none is due
 * @retries: how often to try again. The send handler finds how often that was done.
 * @context: the sender's
 * @next: another to post in the same call
 */
struct ib_mad_send_buf {
	void *mad;
	struct ib_mad_agent *mad_agent;
	int hdr_len;
	int data_len;

	struct ib_ah *ah;
	int timeout_ms;
	int retries;
	void *context[2];
	struct ib_mad_send_buf *next;
};

/**
 * struct ib_mad_send_wc - how a send ended
 * @send_buf: the sender's again, to free or to post once more
 * @status: %IB_WC_SUCCESS, %IB_WC_RESP_TIMEOUT_ERR, %IB_WC_WR_FLUSH_ERR if it was
 *	cancelled, %IB_WC_REM_ABORT_ERR if RMPP broke off, or the device's error
 */
struct ib_mad_send_wc {
	struct ib_mad_send_buf *send_buf;
	enum ib_wc_status status;
};

struct ib_mad_recv_buf {
	struct ib_grh *grh;	/* means something if the completion has IB_WC_GRH */
	struct ib_mad *mad;
};

/**
 * struct ib_mad_recv_wc - a message that has arrived
 * @wc: where it came from. Like the rest, it lasts until ib_free_recv_mad().
 * @recv_buf: the message. RMPP's comes in one piece, with the first segment's headers.
 * @mad_len: its length, which only RMPP makes other than %IB_MGMT_MAD_SIZE
 */
struct ib_mad_recv_wc {
	struct ib_wc *wc;
	struct ib_mad_recv_buf recv_buf;
	int mad_len;
};

/*
 * Handlers run in process context, one at a time on each port, and never from
 * within a call of the agent's owner. They may sleep, post and cancel, but must
 * not wait for another MAD or unregister an agent.
 *
 * The send handler runs exactly once for each buffer that was posted. The
 * receive handler owns @recv_wc. If that is a response, @request is what it
 * answers, and the send handler for @request is still to come.
 */
typedef void (*ib_mad_send_handler)(struct ib_mad_agent *agent, struct ib_mad_send_wc *send_wc);
typedef void (*ib_mad_recv_handler)(struct ib_mad_agent *agent, struct ib_mad_send_buf *request,
				    struct ib_mad_recv_wc *recv_wc);

/* For ib_register_mad_agent(): the agent sends and receives RMPP's packets itself. */
#define IB_MAD_USER_RMPP	IB_USER_MAD_USER_RMPP

/**
 * struct ib_mad_agent - a sender and receiver of MADs on one port; constant
 * @device: its device
 * @port_num: its port
 * @qp: the port's QP0 or QP1
 * @hi_tid: the upper half of its requests' transaction ids, by which responses find it
 * @context: the owner's
 * @send_handler: as registered
 * @recv_handler: as registered
 * @rmpp_version: as registered
 * @flags: as registered
 */
struct ib_mad_agent {
	struct ib_device *device;
	u32 port_num;
	struct ib_qp *qp;
	u32 hi_tid;
	void *context;
	ib_mad_send_handler send_handler;
	ib_mad_recv_handler recv_handler;
	u8 rmpp_version;
	u32 flags;
};

/* The requests that an agent serves. @oui counts in the second vendor range only. */
struct ib_mad_reg_req {
	u8 mgmt_class;
	u8 mgmt_class_version;
	u8 oui[3];
	DECLARE_BITMAP(method_mask, IB_MGMT_MAX_METHODS);
};

/* Whether the MAD layer runs RMPP on the agent's behalf. */
static inline bool ib_mad_kernel_rmpp_agent(const struct ib_mad_agent *agent)
{
	return agent->rmpp_version && !(agent->flags & IB_MAD_USER_RMPP);
}

/* These two sleep. Unregistering cancels what is outstanding and waits for its handlers. */
struct ib_mad_agent *ib_register_mad_agent(struct ib_device *device, u32 port_num,
					   enum ib_qp_type qp_type, struct ib_mad_reg_req *req,
					   u8 rmpp_version, ib_mad_send_handler send_handler,
					   ib_mad_recv_handler recv_handler, void *context,
					   u32 flags);
void ib_unregister_mad_agent(struct ib_mad_agent *agent);

/* The rest work in any context. Freeing is allowed even after the agent has gone. */
struct ib_mad_send_buf *ib_create_send_mad(struct ib_mad_agent *agent, u32 remote_qpn,
					   u16 pkey_index, int rmpp_active, int hdr_len,
					   int data_len, gfp_t gfp, u8 base_version);
void ib_free_send_mad(struct ib_mad_send_buf *buf);
void ib_free_recv_mad(struct ib_mad_recv_wc *recv_wc);
int ib_post_send_mad(struct ib_mad_send_buf *buf, struct ib_mad_send_buf **bad_buf);
int ib_modify_mad(struct ib_mad_send_buf *buf, u32 timeout_ms);

static inline void ib_cancel_mad(struct ib_mad_send_buf *buf)
{
	ib_modify_mad(buf, 0);
}

#endif
