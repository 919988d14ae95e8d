/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Network set-up, through rtnetlink as "ip" does it. A failure aborts the test.
 * What is made here is removed when the test ends.
 */
#ifndef _TESTS_MOCK_NET_H
#define _TESTS_MOCK_NET_H

#include <kunit/test.h>
#include <linux/netdevice.h>

/* The test holds the namespace until it ends, or until test_net_release(). */
struct net *test_net_namespace(struct kunit *test);
void test_net_release(struct kunit *test, struct net *net);

/* Both return an interface that is up, and has no IPv6 address of its own making. */
struct net_device *test_net_dummy(struct kunit *test, struct net *net, const char *name);
struct net_device *test_net_vlan(struct kunit *test, struct net_device *parent, const char *name,
				 u16 vlan_id);

/* A cable between two namespaces. Its ends are up, and go when the first is deleted. */
void test_net_veth(struct kunit *test, struct net *nets[2], struct net_device *ends[2]);

void test_net_delete(struct kunit *test, struct net_device *ndev);
void test_net_move(struct kunit *test, struct net_device *ndev, struct net *net);

/* @address is IPv4 or IPv6, as text. Both return once the GID tables have followed. */
void test_net_add_address(struct kunit *test, struct net_device *ndev, const char *address);
void test_net_del_address(struct kunit *test, struct net_device *ndev, const char *address);

/* An IPv4 address comes out mapped. */
struct in6_addr test_net_parse(struct kunit *test, const char *address);

#endif
