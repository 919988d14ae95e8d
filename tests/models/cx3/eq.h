/* SPDX-License-Identifier: GPL-2.0 */
/* Event queues and the events that go to them. */
#ifndef CX3_EQ_H
#define CX3_EQ_H

#include "cmd.h"

enum event_type {
	EVENT_COMPLETION	= 0x00,
	EVENT_PATH_MIGRATED	= 0x01,
	EVENT_ESTABLISHED	= 0x02,
	EVENT_SQ_DRAINED	= 0x03,
	EVENT_CQ_ERROR		= 0x04,
	EVENT_QP_FATAL		= 0x05,
	EVENT_MIGRATION_FAILED	= 0x07,
	EVENT_PORT_CHANGE	= 0x09,
	EVENT_COMMAND		= 0x0a,
	EVENT_INVALID_REQUEST	= 0x10,
	EVENT_ACCESS_ERROR	= 0x11,
	EVENT_SRQ_FATAL		= 0x12,
	EVENT_LAST_WQE		= 0x13,
	EVENT_SRQ_LIMIT		= 0x14,
	EVENT_PORT_MANAGEMENT	= 0x1d,
};

/* An asynchronous event about the QP or SRQ with this @number. */
void event_raise(struct device *dev, enum event_type type, u32 number);

#define EVENT_DATA_SIZE	24

/* Any asynchronous event. It is lost unless the driver has mapped its type to a queue. */
bool event_post(struct device *dev, enum event_type type, u8 subtype, const u8 *data);
void event_completion(struct device *dev, u32 eqn, u32 cqn);

extern const struct command_spec eq_commands[];

void eqs_open(struct device *dev);
void eqs_close(struct device *dev);
bool eq_exists(struct device *dev, u32 eqn);
void eq_doorbell(struct device *dev, u32 eqn, u32 value);

#endif
