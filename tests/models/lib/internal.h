/* SPDX-License-Identifier: GPL-2.0 */
/* What the library's files offer each other, and no model needs. */
#ifndef MODEL_INTERNAL_H
#define MODEL_INTERNAL_H

#include <stdio.h>

#include "model.h"

extern const struct model *the_model;
extern struct model_settings the_settings;

/* A socket with a queue in each direction, so that neither side can block the loop. */
struct queue {
	u8 *data;
	size_t start, end, capacity;
};

struct stream {
	/* Returns how many bytes it has used; the rest is offered again with more. */
	size_t (*input)(struct stream *stream, u8 *data, size_t size);
	/* Optional. Some of the output has left. */
	void (*drained)(struct stream *stream);
	/* The far end has gone. The stream is closed, and may be freed. */
	void (*closed)(struct stream *stream);
	/* private */
	bool open;
	struct watch watch;
	struct timer flush;
	struct queue in, out;
};

void stream_open(struct stream *stream, int fd);
void stream_write(struct stream *stream, const void *data, size_t size);
size_t stream_backlog(const struct stream *stream);

/* Both end the program on failure. */
int unix_listen(const char *path);
int unix_connect(const char *path);

void control_listen(const char *path);

/* proxy.c: QEMU's side of the function. */
void proxy_attach(int pci_fd, int qtest_fd);
void proxy_send_message(u64 address, u32 data);

/* launch.c: QEMU as a child. launch_wait() gives its status. */
void launch_qemu(char **argv, const char *memory, int *pci_fd, int *qtest_fd);
int launch_wait(void);

/* pci.c */
u32 pci_config_read(u32 offset, unsigned int size);
void pci_config_write(u32 offset, unsigned int size, u32 value);
u64 pci_memory_read(u64 address, unsigned int size);
void pci_memory_write(u64 address, unsigned int size, u64 value);
void pci_reset(void);

/* dma.c: a new map of the guest's memory. */
#define DMA_REGIONS 8

struct dma_regions {
	u64 address[DMA_REGIONS], size[DMA_REGIONS], offset[DMA_REGIONS];
};

void dma_set_regions(const struct dma_regions *regions, const int *fds, unsigned int count);

/* wire.c: takes the argument of --cable. Returns NULL, or why it refuses. */
const char *wire_attach(const char *description);

/* capture.c */
FILE *capture_open(const char *path, enum wire_medium medium);
void capture_frame(FILE *file, enum wire_medium medium, const void *frame, size_t size);

/* trace.c: the arguments of --trace and --trace-kinds. */
const char *trace_set_file(const char *path);
const char *trace_set_kinds(const char *list);

/* The trace is whole in its file by the time a control command is answered. */
void trace_flush(void);

/* report.c: whether a violation stands that nobody has cleared. */
bool violations_stand(void);

extern const struct control_command fault_commands[], report_commands[], trace_commands[],
	wire_commands[];

#endif
