// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>
#include <sys/stat.h>

#include "internal.h"

/* QEMU describes the same few files over and over, so each is mapped once, whole. */
struct backing {
	dev_t device;
	ino_t inode;
	size_t size;
	u8 *memory;
	struct backing *next;
};

struct region {
	u64 address, size;
	u8 *memory;
};

static struct backing *backings;
static struct region regions[DMA_REGIONS];
static unsigned int region_count;

static const struct backing *backing_of(int fd)
{
	struct backing *backing;
	struct stat file;

	if (fstat(fd, &file))
		die("the guest's memory: %m");
	for (backing = backings; backing; backing = backing->next)
		if (backing->device == file.st_dev && backing->inode == file.st_ino)
			return backing;

	backing = zalloc(sizeof(*backing));
	*backing = (struct backing){
		file.st_dev, file.st_ino, file.st_size,
		mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), backings,
	};
	if (backing->memory == MAP_FAILED)
		die("cannot map the guest's memory: %m");
	backings = backing;
	return backing;
}

static void add_region(u64 address, u64 size, u8 *memory)
{
	if (region_count) {
		struct region *last = &regions[region_count - 1];

		if (last->address + last->size == address && last->memory + last->size == memory) {
			last->size += size;
			return;
		}
	}
	regions[region_count++] = (struct region){ address, size, memory };
}

void dma_set_regions(const struct dma_regions *map, const int *fds, unsigned int count)
{
	region_count = 0;
	for (unsigned int i = 0; i < count; i++) {
		const struct backing *backing = backing_of(fds[i]);

		if (map->offset[i] > backing->size || map->size[i] > backing->size - map->offset[i])
			die("a region of the guest's memory lies beyond its file");
		add_region(map->address[i], map->size[i], backing->memory + map->offset[i]);
	}
}

static void *translate(u64 address, size_t size)
{
	for (const struct region *region = regions; region < regions + region_count; region++) {
		u64 offset = address - region->address;

		if (offset <= region->size && size <= region->size - offset)
			return region->memory + offset;
	}
	return NULL;
}

bool dma_valid(u64 address, size_t size)
{
	return translate(address, size);
}

void *dma_map(u64 address, size_t size)
{
	void *memory = translate(address, size);

	if (!pci_bus_master()) {
		violation("dma-disabled", "%zu bytes at %#llx, with bus mastering off", size,
			  address);
		return NULL;
	}
	if (!memory)
		violation("dma-range", "%zu bytes at %#llx are not memory", size, address);
	return memory;
}

bool dma_read(u64 address, void *to, size_t size)
{
	const void *memory = dma_map(address, size);

	if (memory)
		memcpy(to, memory, size);
	else
		memset(to, 0, size);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return memory;
}

bool dma_write(u64 address, const void *from, size_t size)
{
	void *memory = dma_map(address, size);

	if (memory)
		memcpy(memory, from, size);
	return memory;
}

bool dma_publish(u64 address, const void *from, size_t size, size_t owner_offset)
{
	u8 *memory = dma_map(address, size);
	const u8 *entry = from;

	if (!memory)
		return false;
	memcpy(memory, entry, owner_offset);
	memcpy(memory + owner_offset + 1, entry + owner_offset + 1, size - owner_offset - 1);
	__atomic_store_n(memory + owner_offset, entry[owner_offset], __ATOMIC_SEQ_CST);
	return true;
}
