// SPDX-License-Identifier: GPL-2.0
/* The performance agent. Counters of faults that the model never has read as zero. */
#include "ib_port.h"

#define HAS_EXTENDED_COUNTERS	BIT(9)
#define RESPONSE_TIME		18

enum {
	CLASS_BASE_VERSION	= BYTES(0, 1),
	CLASS_VERSION		= BYTES(1, 1),
	CLASS_CAPABILITIES	= BYTES(2, 2),
	CLASS_RESPONSE_TIME	= BITS32(4, 4, 0),

	SELECTED_PORT		= BYTES(1, 1),
	SELECTED_COUNTERS	= BYTES(2, 2),
};

/* Where an attribute shows a counter, and the bit of CounterSelect that clears it. */
struct view {
	u32 field;
	enum pma_counter counter;
	unsigned int select_bit;
};

static enum mad_status class_port_info(const struct mad_request *request)
{
	field_set(request->reply, CLASS_BASE_VERSION, MAD_VERSION);
	field_set(request->reply, CLASS_VERSION, MAD_VERSION);
	field_set(request->reply, CLASS_CAPABILITIES, HAS_EXTENDED_COUNTERS);
	field_set(request->reply, CLASS_RESPONSE_TIME, RESPONSE_TIME);
	return MAD_OK;
}

static enum mad_status show(const struct mad_request *request, const struct view *view,
			    bool extended)
{
	u32 number = field_get(request->data, SELECTED_PORT);
	u32 selected = field_get(request->data, SELECTED_COUNTERS);
	struct port *port = number ? port_find(request->port->dev, number) : request->port;

	if (!port)
		return MAD_BAD_VALUE;
	field_set(request->reply, SELECTED_PORT, number);
	field_set(request->reply, SELECTED_COUNTERS, selected);
	for (; view->field; view++) {
		u64 count = port->agents->counters[view->counter];
		u64 *cleared = &port->agents->cleared[extended][view->counter];

		if (request->set && (selected & BIT(view->select_bit)))
			*cleared = count;
		/* A counter stops at its largest value. */
		field_set(request->reply, view->field,
			  min(count - *cleared, ~0ULL >> (64 - field_width(view->field))));
	}
	return MAD_OK;
}

static enum mad_status port_counters(const struct mad_request *request)
{
	static const struct view views[] = {
		{ BYTES(7, 1), PMA_LINK_DOWNED, 2 },
		{ BYTES(8, 2), PMA_RECEIVE_ERRORS, 3 },
		{ BYTES(14, 2), PMA_SEND_DISCARDS, 6 },
		{ BYTES(22, 2), PMA_VL15_DROPPED, 11 },
		{ BYTES(24, 4), PMA_SENT_WORDS, 12 },
		{ BYTES(28, 4), PMA_RECEIVED_WORDS, 13 },
		{ BYTES(32, 4), PMA_SENT, 14 },
		{ BYTES(36, 4), PMA_RECEIVED, 15 },
		{}
	};

	return show(request, views, false);
}

static enum mad_status port_counters_extended(const struct mad_request *request)
{
	static const struct view views[] = {
		{ BYTES(8, 8), PMA_SENT_WORDS, 0 },
		{ BYTES(16, 8), PMA_RECEIVED_WORDS, 1 },
		{ BYTES(24, 8), PMA_SENT, 2 },
		{ BYTES(32, 8), PMA_RECEIVED, 3 },
		{ BYTES(40, 8), PMA_SENT_UNICAST, 4 },
		{ BYTES(48, 8), PMA_RECEIVED_UNICAST, 5 },
		{ BYTES(56, 8), PMA_SENT_MULTICAST, 6 },
		{ BYTES(64, 8), PMA_RECEIVED_MULTICAST, 7 },
		{}
	};

	return show(request, views, true);
}

const struct mad_attribute pma_attributes[] = {
	{ 0x0001, false, class_port_info },
	{ 0x0012, true, port_counters },
	{ 0x001d, true, port_counters_extended },
	{}
};
