// SPDX-License-Identifier: GPL-2.0
/* A ConnectX-3 adapter for a QEMU guest: the program and its PCI function. */
#include "bars.h"
#include "firmware.h"
#include "port.h"

#define PCI_VENDOR_MELLANOX	0x15b3
#define PCI_CLASS_NETWORK_OTHER	0x028000

enum variant {
	VARIANT_PRO,
	VARIANT_PLAIN,
};

static struct device adapter = {
	.management_events = true,
	.top_speed = SPEED_FDR,
};

static bool whole_words(const char *bar, u32 offset, unsigned int size)
{
	if (size >= sizeof(u32) && offset % size == 0)
		return true;
	violation("register-width", "an access of %u bytes at %#x of the %s", size, offset, bar);
	return false;
}

static u64 read_registers(u32 offset, unsigned int size)
{
	u64 value = 0;

	if (!whole_words("registers", offset, size))
		return 0;
	for (unsigned int at = 0; at < size; at += sizeof(u32))
		value |= (u64)__builtin_bswap32(registers_read(&adapter, offset + at)) << at * 8;
	return value;
}

static void write_registers(u32 offset, unsigned int size, u64 value)
{
	if (!whole_words("registers", offset, size))
		return;
	for (unsigned int at = 0; at < size; at += sizeof(u32))
		registers_write(&adapter, offset + at, __builtin_bswap32(value >> at * 8));
}

static u64 read_uar(u32 offset, unsigned int size)
{
	violation("uar-read", "a read at %#x of the doorbell pages", offset);
	return 0;
}

static void write_uar(u32 offset, unsigned int size, u64 value)
{
	if (!whole_words("doorbell pages", offset, size))
		return;
	for (unsigned int at = 0; at < size; at += sizeof(u32))
		uar_write(&adapter, offset + at, __builtin_bswap32(value >> at * 8));
}

static void reset(void)
{
	registers_reset(&adapter);
}

static struct pci_function function = {
	.vendor = PCI_VENDOR_MELLANOX,
	.subsystem_vendor = PCI_VENDOR_MELLANOX,
	.class = PCI_CLASS_NETWORK_OTHER,
	.bars = {
		[REGISTERS_BAR] = { REGISTERS_SIZE, false, read_registers, write_registers },
		[UAR_BAR] = { UAR_BAR_SIZE, true, read_uar, write_uar },
	},
	.msix = { CAP_VECTORS, REGISTERS_BAR, REG_MSIX_TABLE, REG_MSIX_PENDING },
	.reset = reset,
};

static void start(const struct model_settings *settings)
{
	adapter.pro = settings->variant == VARIANT_PRO;
	adapter.serial = settings->serial;
	for (unsigned int i = 0; i < CAP_PORTS; i++)
		port_create(&adapter, i + 1, settings->media[i]);
	cmd_init();
	uar_init();
	reset();

	function.device = device_pci_id(&adapter);
	function.subsystem = function.device;
	pci_plug(&function);
}

static const char *set_ib_speed(const char *argument)
{
	static const char *const names[] = {
		[SPEED_SDR] = "sdr", [SPEED_DDR] = "ddr", [SPEED_QDR] = "qdr",
		[SPEED_FDR10] = "fdr10", [SPEED_FDR] = "fdr",
	};

	for (size_t speed = 0; speed < ARRAY_SIZE(names); speed++) {
		if (!strcmp(argument, names[speed])) {
			adapter.top_speed = speed;
			return NULL;
		}
	}
	return "the speeds are sdr, ddr, qdr, fdr10 and fdr";
}

static const char *set_no_management_events(const char *argument)
{
	adapter.management_events = false;
	return NULL;
}

static const char *catastrophe(int argc, char **argv)
{
	if (adapter.stage != STAGE_OPEN)
		return "no driver has the adapter open";
	firmware_crash(&adapter);
	return NULL;
}

static const struct model model = {
	.name = "cx3",
	.summary = "a ConnectX-3 InfiniBand and Ethernet adapter for a QEMU guest",
	.ports = CAP_PORTS,
	.infiniband = true,
	.variants = (const char *const[]) {
		[VARIANT_PRO] = "pro",
		[VARIANT_PLAIN] = "plain",
		NULL
	},
	.options = (const struct model_option[]) {
		{ "ib-speed", "SPEED", "the top lane speed: sdr, ddr, qdr, fdr10 or fdr (default)",
		  set_ib_speed },
		{ "no-management-events", NULL,
		  "leave the driver to notice the subnet manager's changes",
		  set_no_management_events },
		{}
	},
	.commands = (const struct control_command[]) {
		{ "catastrophe", "", "stop with an internal error, until the next reset",
		  0, 0, catastrophe },
		{}
	},
	.fault_known = cmd_known,
	.start = start,
};

int main(int argc, char **argv)
{
	return model_main(&model, argc, argv);
}
