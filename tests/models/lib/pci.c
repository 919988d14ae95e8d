// SPDX-License-Identifier: GPL-2.0
/* Configuration space, the decoding of BARs, and MSI-X. */
#include <linux/pci_regs.h>

#include "internal.h"

/* Where the capabilities are. QEMU's proxy has no extended configuration space. */
enum {
	CAP_POWER = 0x40,
	CAP_VPD = 0x48,
	CAP_MSIX = 0x50,
	CAP_EXPRESS = 0x60,
};

#define LINK_WIDTH 8

static const struct pci_function *function;
static u8 config[PCI_CFG_SPACE_SIZE], writable[PCI_CFG_SPACE_SIZE];
static u8 *msix_table, *msix_pending;

static u64 get_le(const u8 *from, unsigned int size)
{
	u64 value = 0;

	memcpy(&value, from, size);
	return le64toh(value);
}

static void put_le(u8 *to, unsigned int size, u64 value)
{
	value = htole64(value);
	memcpy(to, &value, size);
}

static u16 config_word(unsigned int offset)
{
	return get_le(config + offset, 2);
}

static void define(unsigned int offset, unsigned int size, u32 value, u32 writable_bits)
{
	put_le(config + offset, size, value);
	put_le(writable + offset, size, writable_bits);
}

static void add_capability(unsigned int offset, u8 id)
{
	config[offset + PCI_CAP_LIST_ID] = id;
	config[offset + PCI_CAP_LIST_NEXT] = config[PCI_CAPABILITY_LIST];
	config[PCI_CAPABILITY_LIST] = offset;
}

static void define_header(void)
{
	define(PCI_VENDOR_ID, 2, function->vendor, 0);
	define(PCI_DEVICE_ID, 2, function->device, 0);
	define(PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_PARITY |
				  PCI_COMMAND_SERR | PCI_COMMAND_INTX_DISABLE);
	define(PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	define(PCI_CLASS_REVISION, 4, function->class << 8 | function->revision, 0);
	define(PCI_CACHE_LINE_SIZE, 1, 0, 0xff);
	define(PCI_SUBSYSTEM_VENDOR_ID, 2, function->subsystem_vendor, 0);
	define(PCI_SUBSYSTEM_ID, 2, function->subsystem, 0);
	define(PCI_INTERRUPT_LINE, 1, 0, 0xff);

	for (unsigned int i = 0; i < PCI_BARS; i++) {
		const struct pci_bar *bar = &function->bars[i];

		define(PCI_BASE_ADDRESS_0 + 4 * i, 4,
		       bar->prefetchable ? PCI_BASE_ADDRESS_MEM_PREFETCH : 0, -bar->size);
	}
}

static void define_capabilities(void)
{
	add_capability(CAP_EXPRESS, PCI_CAP_ID_EXP);
	define(CAP_EXPRESS + PCI_EXP_FLAGS, 2, 2 | PCI_EXP_TYPE_ENDPOINT << 4, 0);
	define(CAP_EXPRESS + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_FLR | PCI_EXP_DEVCAP_RBER | 1, 0);
	define(CAP_EXPRESS + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_READRQ_512B, 0xffff);
	define(CAP_EXPRESS + PCI_EXP_LNKCAP, 4, PCI_EXP_LNKCAP_SLS_8_0GB | LINK_WIDTH << 4, 0);
	define(CAP_EXPRESS + PCI_EXP_LNKCTL, 2, 0, 0xffff);
	define(CAP_EXPRESS + PCI_EXP_LNKSTA, 2, PCI_EXP_LNKSTA_CLS_8_0GB | LINK_WIDTH << 4, 0);
	define(CAP_EXPRESS + PCI_EXP_DEVCTL2, 2, 0, PCI_EXP_DEVCTL2_COMP_TIMEOUT);

	if (function->msix.vectors) {
		add_capability(CAP_MSIX, PCI_CAP_ID_MSIX);
		define(CAP_MSIX + PCI_MSIX_FLAGS, 2, function->msix.vectors - 1,
		       PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
		define(CAP_MSIX + PCI_MSIX_TABLE, 4,
		       function->msix.table_offset | function->msix.bar, 0);
		define(CAP_MSIX + PCI_MSIX_PBA, 4,
		       function->msix.pending_offset | function->msix.bar, 0);
	}

	if (function->vpd_read) {
		add_capability(CAP_VPD, PCI_CAP_ID_VPD);
		define(CAP_VPD + PCI_VPD_ADDR, 2, 0, 0xffff);
		define(CAP_VPD + PCI_VPD_DATA, 4, 0, 0xffffffff);
	}

	add_capability(CAP_POWER, PCI_CAP_ID_PM);
	define(CAP_POWER + PCI_PM_PMC, 2, 3, 0);
	define(CAP_POWER + PCI_PM_CTRL, 2, PCI_PM_CTRL_NO_SOFT_RESET, PCI_PM_CTRL_STATE_MASK);
}

static size_t table_size(void)
{
	return function->msix.vectors * PCI_MSIX_ENTRY_SIZE;
}

static size_t pending_size(void)
{
	return DIV_ROUND_UP(function->msix.vectors, 64) * 8;
}

static u8 *table_entry(unsigned int vector)
{
	return msix_table + vector * PCI_MSIX_ENTRY_SIZE;
}

static void power_on(void)
{
	memset(config, 0, sizeof(config));
	define_header();
	define_capabilities();
	memset(msix_table, 0, table_size());
	memset(msix_pending, 0, pending_size());
	for (unsigned int vector = 0; vector < function->msix.vectors; vector++)
		table_entry(vector)[PCI_MSIX_ENTRY_VECTOR_CTRL] = PCI_MSIX_ENTRY_CTRL_MASKBIT;
}

void pci_plug(const struct pci_function *plugged)
{
	function = plugged;
	msix_table = zalloc(table_size());
	msix_pending = zalloc(pending_size());
	power_on();
}

void pci_reset(void)
{
	power_on();
	if (function->reset)
		function->reset();
}

bool pci_msix_enabled(void)
{
	return config_word(CAP_MSIX + PCI_MSIX_FLAGS) & PCI_MSIX_FLAGS_ENABLE;
}

bool pci_bus_master(void)
{
	return config_word(PCI_COMMAND) & PCI_COMMAND_MASTER;
}

u64 pci_bar_address(unsigned int bar)
{
	return get_le(config + PCI_BASE_ADDRESS_0 + 4 * bar, 4) & PCI_BASE_ADDRESS_MEM_MASK;
}

static void deliver_if_pending(unsigned int vector)
{
	const u8 *entry = table_entry(vector);

	if (!(msix_pending[vector / 8] & BIT(vector % 8)) ||
	    !pci_msix_enabled() || !pci_bus_master() ||
	    config_word(CAP_MSIX + PCI_MSIX_FLAGS) & PCI_MSIX_FLAGS_MASKALL ||
	    entry[PCI_MSIX_ENTRY_VECTOR_CTRL] & PCI_MSIX_ENTRY_CTRL_MASKBIT)
		return;
	msix_pending[vector / 8] &= ~BIT(vector % 8);
	proxy_send_message(get_le(entry + PCI_MSIX_ENTRY_LOWER_ADDR, 8),
			   get_le(entry + PCI_MSIX_ENTRY_DATA, 4));
}

void pci_interrupt(unsigned int vector)
{
	if (vector >= function->msix.vectors) {
		violation("msix-vector", "vector %u of %u", vector, function->msix.vectors);
	} else if (pci_msix_enabled() && pci_bus_master()) {
		msix_pending[vector / 8] |= BIT(vector % 8);
		deliver_if_pending(vector);
	}
}

/* The flag asks for a write or a read, and flips when that is done. */
static void transfer_vpd(void)
{
	u16 request = config_word(CAP_VPD + PCI_VPD_ADDR);
	u16 address = request & PCI_VPD_ADDR_MASK & ~3;
	u8 *data = config + CAP_VPD + PCI_VPD_DATA;

	if (!(request & PCI_VPD_ADDR_F))
		function->vpd_read(address, data);
	else if (function->vpd_write)
		function->vpd_write(address, data);
	put_le(config + CAP_VPD + PCI_VPD_ADDR, 2, request ^ PCI_VPD_ADDR_F);
}

static bool in_config(u32 offset, unsigned int size)
{
	return size <= 4 && offset <= sizeof(config) - size;
}

u32 pci_config_read(u32 offset, unsigned int size)
{
	return in_config(offset, size) ? get_le(config + offset, size) : ~0U;
}

void pci_config_write(u32 offset, unsigned int size, u32 value)
{
	u32 mask;

	if (!in_config(offset, size))
		return;
	mask = get_le(writable + offset, size);
	put_le(config + offset, size, (get_le(config + offset, size) & ~mask) | (value & mask));

	if (config_word(CAP_EXPRESS + PCI_EXP_DEVCTL) & PCI_EXP_DEVCTL_BCR_FLR)
		pci_reset();
	if (function->vpd_read && CAP_VPD + PCI_VPD_ADDR + 1 - offset < size)
		transfer_vpd();
	for (unsigned int vector = 0; vector < function->msix.vectors; vector++)
		deliver_if_pending(vector);
}

static bool within(u64 offset, unsigned int size, u64 start, u64 length)
{
	return offset >= start && offset - start + size <= length;
}

/* Returns the number of the BAR, or -1. */
static int decode(u64 address, unsigned int size, u32 *offset)
{
	for (int bar = 0; bar < PCI_BARS && size && size <= sizeof(u64); bar++) {
		if (within(address, size, pci_bar_address(bar), function->bars[bar].size)) {
			*offset = address - pci_bar_address(bar);
			return bar;
		}
	}
	violation("bar-range", "%u bytes at %#llx are in no BAR", size, address);
	return -1;
}

static bool in_table(unsigned int bar, u32 offset, unsigned int size)
{
	return bar == function->msix.bar &&
	       within(offset, size, function->msix.table_offset, table_size());
}

static bool in_pending(unsigned int bar, u32 offset, unsigned int size)
{
	return bar == function->msix.bar &&
	       within(offset, size, function->msix.pending_offset, pending_size());
}

u64 pci_memory_read(u64 address, unsigned int size)
{
	u64 value = ~0ULL;
	u32 offset;
	int bar = decode(address, size, &offset);

	if (bar < 0)
		return value;
	if (in_table(bar, offset, size))
		return get_le(msix_table + offset - function->msix.table_offset, size);
	if (in_pending(bar, offset, size))
		return get_le(msix_pending + offset - function->msix.pending_offset, size);
	if (function->bars[bar].read)
		value = function->bars[bar].read(offset, size);
	value &= ~0ULL >> (64 - 8 * size);
	trace("mmio-read", "bar=%d offset=%#x size=%u value=%#llx", bar, offset, size, value);
	return value;
}

void pci_memory_write(u64 address, unsigned int size, u64 value)
{
	u32 offset;
	int bar = decode(address, size, &offset);

	if (bar < 0 || in_pending(bar, offset, size))
		return;
	if (in_table(bar, offset, size)) {
		offset -= function->msix.table_offset;
		put_le(msix_table + offset, size, value);
		deliver_if_pending(offset / PCI_MSIX_ENTRY_SIZE);
		return;
	}
	trace("mmio-write", "bar=%d offset=%#x size=%u value=%#llx", bar, offset, size, value);
	if (function->bars[bar].write)
		function->bars[bar].write(offset, size, value);
}
