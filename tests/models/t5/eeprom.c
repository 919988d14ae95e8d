// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "eeprom.h"

#define VPD_COPY_SIZE	0x400	/* the driver reads the second copy */
#define VPD_TAG_NAME	0x82
#define VPD_TAG_FIELDS	0x90
#define VPD_TAG_END	0x78

#define FLASH_READ_ID	0x9f
#define FLASH_READ_FAST	0x0b
#define FLASH_ID	0x16ba20	/* Micron, 4 MB */

static u8 vpd[VPD_COPY_SIZE];
static struct fw_hdr firmware_header;

static struct {
	u8 command;
	u32 address;
	bool selected;
} flash;

static u8 *add_tag(u8 *at, u8 tag, u16 size)
{
	at[0] = tag;
	at[1] = size;
	at[2] = size >> 8;
	return at + 3;
}

static u8 *add_field(u8 *at, const char *keyword, const char *value, u8 size)
{
	at = mempcpy(at, keyword, 2);
	*at++ = size;
	return mempcpy(at, value, size);
}

static void build_vpd(u32 serial, const u8 *mac)
{
	static const char name[] = "T520-CR model";
	u8 *at, *fields, sum = 0;
	char text[16];

	fields = mempcpy(add_tag(vpd, VPD_TAG_NAME, strlen(name)), name, strlen(name));
	at = add_field(fields + 3, "PN", "MODEL", 5);
	at = add_field(at, "SN", text, sprintf(text, "M%08u", serial));
	at = add_field(at, "NA", text, sprintf(text, "%012llX", get_be(mac, ETH_ALEN)));
	at = add_field(at, "RV", "", 1);
	add_tag(fields, VPD_TAG_FIELDS, at - fields - 3);

	for (const u8 *byte = vpd; byte < at; byte++)
		sum += *byte;
	at[-1] = -sum;
	*at = VPD_TAG_END;
}

void eeprom_start(u32 serial, const u8 mac[ETH_ALEN])
{
	const u8 current[] = { T5FW_VERSION_MAJOR, T5FW_VERSION_MINOR, T5FW_VERSION_MICRO, 0 };
	const u8 old[] = { 1, 9, 23, 0 };

	build_vpd(serial, mac);
	firmware_header.chip = FW_HDR_CHIP_T5;
	memcpy(&firmware_header.fw_ver, old_firmware ? old : current, sizeof(current));
	firmware_header.tp_microcode_ver = htobe32(0x00010409);
}

void vpd_read(u16 address, u8 data[4])
{
	memcpy(data, vpd + address % VPD_COPY_SIZE, 4);
}

static u8 flash_next_byte(void)
{
	u32 offset = flash.address++ - FLASH_FW_START;

	return offset < sizeof(firmware_header) ? ((u8 *)&firmware_header)[offset] : 0;
}

void flash_operate(u32 operation, u32 *data)
{
	if (operation & OP_F) {
		flash.command = *data;
		/* The first byte that a fast read returns is a dummy. */
		flash.address = (be32toh(*data) & 0xffffff) - 1;
		if (flash.command != FLASH_READ_ID && flash.command != FLASH_READ_FAST)
			note("flash command %#x is not modelled", flash.command);
	} else if (flash.selected && flash.command == FLASH_READ_ID) {
		*data = FLASH_ID;
	} else if (flash.selected) {
		*data = 0;
		for (unsigned int i = 0; i <= GET(operation, BYTECNT, 2); i++)
			*data = *data << 8 | flash_next_byte();
	}
	flash.selected = operation & SF_CONT_F;
}
