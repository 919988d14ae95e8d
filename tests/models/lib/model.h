/* SPDX-License-Identifier: GPL-2.0 */
/* A model as a program. This header brings in the whole library. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "base.h"
#include "checksum.h"
#include "control.h"
#include "dma.h"
#include "fault.h"
#include "layout.h"
#include "loop.h"
#include "pci.h"
#include "report.h"
#include "trace.h"
#include "wire.h"

#define MODEL_MAX_PORTS 4

struct model_option {
	const char *name;	/* without the dashes */
	const char *argument;	/* its name in the help; NULL if there is none */
	const char *help;
	/* Returns NULL, or why it refuses. */
	const char *(*set)(const char *argument);
};

/* What the common options chose. */
struct model_settings {
	unsigned int variant;	/* --variant, as an index into the model's variants */
	u32 serial;		/* --serial, 1 to 0xffffff: make MACs and GUIDs from it */
	enum wire_medium media[MODEL_MAX_PORTS];	/* --port-types; port 1 comes first */
};

/* Each table ends with an empty entry, and may be absent. */
struct model {
	const char *name;
	const char *summary;
	unsigned int ports;
	bool infiniband;		/* whether a port can be of that type */
	const char *const *variants;	/* the first is the default */
	const struct model_option *options;
	const struct control_command *commands;

	/* Optional. Whether "fail" may be given this name; see fault.h. */
	bool (*fault_known)(const char *name);

	/* Calls pci_plug(), and wire_open() for each port. */
	void (*start)(const struct model_settings *settings);
};

/* All that main() has to call. It returns when QEMU has gone: 0, or 1 after a violation. */
int model_main(const struct model *model, int argc, char **argv);

#endif
