// SPDX-License-Identifier: GPL-2.0
/* A Chelsio T520-CR as a program: its PCI function, its resets and the faults it can be given. */
#include "conn.h"
#include "eeprom.h"
#include "firmware.h"
#include "memory.h"
#include "port.h"
#include "regs.h"
#include "sge.h"
#include "work.h"

enum { VARIANT_CURRENT, VARIANT_OLD };

bool old_firmware;

void adapter_reset(void)
{
	conns_reset();
	ports_reset();
	sge_reset();
	memory_reset();
	regs_reset();
	firmware_reset();
	resources_forget();
}

static const struct pci_function function = {
	.vendor = 0x1425,
	.device = 0x5401,
	.subsystem_vendor = 0x1425,
	.class = 0x020000,
	.bars = {
		[0] = { .size = REGS_SIZE, .read = regs_read, .write = regs_write },
		[2] = { .size = SGE_BAR_SIZE, .read = sge_bar_read, .write = sge_bar_write },
		[4] = { .size = 0x2000 },
	},
	.msix = { .vectors = T5_VECTORS, .bar = 4, .pending_offset = 0x1000 },
	.vpd_read = vpd_read,
	.reset = adapter_reset,
};

/* The firmware still answers, but nothing that was offloaded can be reached or freed. */
static const char *catastrophe(int argc, char **argv)
{
	conns_reset();
	memory_reset();
	sge_halt();
	regs_raise_sge_error(SGE_INT_CAUSE1_A, 1);
	return NULL;
}

static const char *doorbell(int argc, char **argv)
{
	if (!strcmp(argv[0], "drop"))
		sge_drop_doorbell();
	else if (!strcmp(argv[0], "overflow"))
		regs_raise_sge_error(SGE_INT_CAUSE3_A, DBFIFO_LP_INT_F);
	else
		return "expected drop or overflow";
	return NULL;
}

static const struct control_command commands[] = {
	{ "catastrophe", "", "raise a fatal parity error", 0, 0, catastrophe },
	{ "doorbell", "drop|overflow", "lose a send queue's next doorbell, or fill their FIFO",
	  1, 1, doorbell },
	{}
};

static bool fault_known(const char *name)
{
	return firmware_can_fail(name) || work_can_fail(name);
}

static void start(const struct model_settings *settings)
{
	old_firmware = settings->variant == VARIANT_OLD;
	ports_start(settings->serial);
	eeprom_start(settings->serial, ports[0].factory_mac);
	firmware_start();
	regs_start();
	sge_start();
	tcp_engine_start();
	adapter_reset();
	pci_plug(&function);
}

static const char *const variants[] = {
	[VARIANT_CURRENT] = "current",
	[VARIANT_OLD] = "old-firmware",
	NULL
};

static const struct model t5 = {
	.name = "t5",
	.summary = "a Chelsio T520-CR, with TCP offload and iWARP, for a QEMU guest",
	.ports = T5_PORTS,
	.variants = variants,
	.commands = commands,
	.fault_known = fault_known,
	.start = start,
};

int main(int argc, char **argv)
{
	return model_main(&t5, argc, argv);
}
