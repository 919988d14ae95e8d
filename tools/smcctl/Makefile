# SPDX-License-Identifier: GPL-2.0
#
# make [O=DIR]				smcctl and its preload library, into DIR
# make install|uninstall [PREFIX=...] [DESTDIR=...]

O	?= ../../build/smcctl
PREFIX	?= /usr/local
CFLAGS	?= -O2 -g

ALL_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra $(CPPFLAGS) $(CFLAGS)
SOURCES	:= main.c check.c eid.c genl.c links.c list.c netlink.c pnet.c reason.c run.c stats.c \
	   text.c

.PHONY: all install uninstall clean

all: $(O)/smcctl $(O)/smcctl-preload.so

$(O)/smcctl: $(SOURCES) smcctl.h ../../ulp/smc/abi.h
	@mkdir -p $(O)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(SOURCES)

$(O)/smcctl-preload.so: preload.c smcctl.h
	@mkdir -p $(O)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -fPIC -shared -o $@ $< -ldl

install: all
	install -D $(O)/smcctl $(DESTDIR)$(PREFIX)/bin/smcctl
	install -D -m 644 $(O)/smcctl-preload.so $(DESTDIR)$(PREFIX)/lib/smcctl/smcctl-preload.so
	install -D -m 644 smcctl.8 $(DESTDIR)$(PREFIX)/share/man/man8/smcctl.8

uninstall:
	$(RM) -r $(addprefix $(DESTDIR)$(PREFIX)/,bin/smcctl lib/smcctl share/man/man8/smcctl.8)

clean:
	$(RM) $(O)/smcctl $(O)/smcctl-preload.so
