// SPDX-License-Identifier: GPL-2.0
/* The commands by which cxgb4 makes and frees its own queues. */
#include "firmware.h"
#include "nic.h"
#include "work.h"

#define NO_QUEUE 0xffff

u32 firmware_event_queue;

static int allocate_iq(struct fw_iq_cmd *iq)
{
	u32 interrupt_word = be32toh(iq->type_to_iqandstindex);
	u32 qid = ingress_unused_id(), list_id = egress_unused_id();
	struct ingress *queue;
	struct egress *list;

	if (!qid || !list_id)
		return FW_ENOMEM;
	queue = ingress_create(qid, be64toh(iq->iqaddr), be16toh(iq->iqsize), interrupt_word,
			       be16toh(iq->iqdroprss_to_iqesize));
	if (!queue)
		return FW_EINVAL;

	iq->fl0id = htobe16(NO_QUEUE);
	if (iq->fl0size) {
		list = egress_create(list_id, EGRESS_FREE_LIST, be64toh(iq->fl0addr),
				     be16toh(iq->fl0size));
		if (!list) {
			ingress_destroy(queue);
			return FW_EINVAL;
		}
		ingress_attach_free_list(queue, list);
		iq->fl0id = htobe16(list_id);
	}
	if (GET(interrupt_word, FW_IQ_CMD_IQASYNCH, 1))
		firmware_event_queue = qid;
	iq->iqid = htobe16(qid);
	iq->physiqid = htobe16(qid);
	return FW_SUCCESS;
}

int command_iq(void *command)
{
	struct fw_iq_cmd *iq = command;
	u32 action = be32toh(iq->alloc_to_len16), qid = be16toh(iq->iqid);
	struct ingress *queue = ingress_find(qid);

	if (action & FW_IQ_CMD_ALLOC_F)
		return allocate_iq(iq);
	if (!queue || qid >= NIC_QIDS) {
		violation("queue-unknown", "IQ names ingress queue %u", qid);
		return FW_EINVAL;
	}
	if (action & FW_IQ_CMD_IQSTOP_F)
		queue->stopped = true;
	if (action & FW_IQ_CMD_FREE_F) {
		ingress_destroy(queue);
		if (qid == firmware_event_queue)
			firmware_event_queue = 0;
	}
	return FW_SUCCESS;
}

/* The commands for the three kinds agree in every field that matters here. */
int command_eq(void *command)
{
	struct fw_eq_ctrl_cmd *eq = command;
	u8 opcode = FW_CMD_OP_G(be32toh(eq->op_to_vfn));
	u32 ids = be32toh(eq->cmpliqid_eqid), fetch = be32toh(eq->fetchszm_to_iqid);
	enum egress_kind kind = opcode == FW_EQ_ETH_CMD ? EGRESS_ETHERNET :
				opcode == FW_EQ_CTRL_CMD ? EGRESS_CONTROL : EGRESS_OFFLOAD;
	struct egress *queue;
	u32 qid;

	if (be32toh(eq->alloc_to_len16) & FW_EQ_CTRL_CMD_FREE_F) {
		qid = FW_EQ_CTRL_CMD_EQID_G(ids);
		queue = egress_find(qid);
		if (!queue || queue->kind != kind) {
			violation("queue-unknown", "command %#x frees queue %u", opcode, qid);
			return FW_EINVAL;
		}
		egress_destroy(queue);
		return FW_SUCCESS;
	}

	qid = egress_unused_id();
	if (!qid)
		return FW_ENOMEM;
	queue = egress_create(qid, kind, be64toh(eq->eqaddr),
			      GET(be32toh(eq->dcaen_to_eqsize), FW_EQ_CTRL_CMD_EQSIZE, 16));
	if (!queue)
		return FW_EINVAL;
	queue->progress_mode = GET(fetch, FW_EQ_CTRL_CMD_HOSTFCMODE, 2);
	queue->iq = GET(fetch, FW_EQ_CTRL_CMD_IQID, 16);
	queue->reply_iq = GET(ids, FW_EQ_CTRL_CMD_CMPLIQID, 12);
	queue->rung = kind == EGRESS_ETHERNET ? nic_queue_rung : work_queue_rung;
	eq->cmpliqid_eqid = htobe32(qid);
	eq->physeqid_pkd = htobe32(qid);
	return FW_SUCCESS;
}
