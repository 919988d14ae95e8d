// SPDX-License-Identifier: GPL-2.0
/* pcap files. InfiniBand goes in ERF records, which is how Wireshark expects it. */
#include <time.h>

#include "internal.h"

#define PCAP_MAGIC_NANOSECONDS 0xa1b23c4d
#define LINKTYPE_ETHERNET 1
#define LINKTYPE_ERF 197
#define ERF_TYPE_INFINIBAND 21
#define ERF_VARYING_LENGTH 0x04

struct pcap_header {
	u32 magic;
	u16 major, minor;
	u32 unused[2], longest, link_type;
};

struct pcap_record {
	u32 seconds, nanoseconds, stored, length;
};

struct erf_header {
	__le64 time;
	u8 type, flags;
	__be16 record_length, lost, wire_length;
};

FILE *capture_open(const char *path, enum wire_medium medium)
{
	struct pcap_header header = {
		.magic = PCAP_MAGIC_NANOSECONDS, .major = 2, .minor = 4, .longest = 65535,
		.link_type = medium == WIRE_ETHERNET ? LINKTYPE_ETHERNET : LINKTYPE_ERF,
	};
	FILE *file = fopen(path, "we");

	if (file)
		fwrite(&header, sizeof(header), 1, file);
	return file;
}

void capture_frame(FILE *file, enum wire_medium medium, const void *frame, size_t size)
{
	size_t wrapping = medium == WIRE_INFINIBAND ? sizeof(struct erf_header) : 0;
	size_t total = wrapping + size;
	struct pcap_record record;
	struct erf_header erf;
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	record = (struct pcap_record){ time.tv_sec, time.tv_nsec, total, total };
	erf = (struct erf_header){
		.time = htole64((u64)time.tv_sec << 32 | ((u64)time.tv_nsec << 32) / NSEC_PER_SEC),
		.type = ERF_TYPE_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_length = htobe16(total),
		.wire_length = htobe16(size),
	};
	fwrite(&record, sizeof(record), 1, file);
	fwrite(&erf, wrapping, 1, file);
	fwrite(frame, size, 1, file);
}
