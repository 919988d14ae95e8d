// SPDX-License-Identifier: GPL-2.0
/*
 * An RNIC shares its addresses with the host, and takes the packets of its own
 * ports away from it. So a socket that is bound, and does nothing else, holds
 * each such port. Only if the host has a listener's port already is iwpmd asked
 * for another, since then only peers that run iwpmd can find the listener.
 */
#include <net/inet_sock.h>
#include <net/ipv6.h>
#include <rdma/ib_refusal.h>

#include "mapper.h"
#include "port.h"

/**
 * struct iwcm_port - a port that the host's stack will not use
 * @node: among the listeners' ports, if it is one; under listeners_lock, as is @users
 * @users: a wildcard listener has one for each device
 * @net: the namespace, which the users hold
 * @asked: the address that the consumer named
 * @socket: holds the port, or is NULL if iwpmd does
 * @mapping: iwpmd's, or NULL
 * @number: the port on the wire
 */
struct iwcm_port {
	struct list_head node;
	unsigned int users;
	struct net *net;
	struct sockaddr_storage asked;
	struct socket *socket;
	struct iwcm_mapping *mapping;
	__be16 number;
};

static DEFINE_MUTEX(listeners_lock);
static LIST_HEAD(listeners);

static int bind_socket(struct iwcm_port *port, __be16 number)
{
	struct sockaddr_storage address = port->asked;
	struct socket *socket;
	int err;

	err = sock_create_kern(port->net, address.ss_family, SOCK_STREAM, IPPROTO_TCP, &socket);
	if (err)
		return err;
	socket->sk->sk_ipv6only = address.ss_family == AF_INET6;

	*iwcm_port_in(&address) = number;
	err = kernel_bind(socket, (struct sockaddr *)&address, sizeof(address));
	if (err) {
		sock_release(socket);
		return err;
	}
	port->socket = socket;
	port->number = inet_sk(socket->sk)->inet_sport;
	return 0;
}

static int have_it_mapped(struct iwcm_port *port)
{
	port->mapping = iwcm_mapper_add(port->net, &port->asked, &port->number);
	return port->mapping ? 0 : -EADDRINUSE;
}

static int pick_another(struct iwcm_port *port)
{
	return bind_socket(port, 0);
}

static struct iwcm_port *reserve(struct iw_cm_id *id, const char *verb,
				 int (*if_taken)(struct iwcm_port *))
{
	struct iwcm_port *port __free(kfree) = kzalloc(sizeof(*port), GFP_KERNEL_ACCOUNT);
	int err;

	if (!port)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&port->node);
	port->users = 1;
	port->net = id->net;
	port->asked = id->local;

	err = bind_socket(port, *iwcm_port_in(&port->asked));
	if (err == -EADDRINUSE)
		err = if_taken(port);
	if (err)
		return ERR_PTR(ib_refuse(id->device, verb, err,
					 "iWARP needs TCP's %pISpc, which the host %s", &id->local,
					 err == -EADDRINUSE ? "is using" : "will not give"));
	*iwcm_port_in(&id->local) = port->number;
	return no_free_ptr(port);
}

struct iwcm_port *iwcm_port_for_listener(struct iw_cm_id *id)
{
	struct iwcm_port *port;

	guard(mutex)(&listeners_lock);
	list_for_each_entry(port, &listeners, node) {
		if (net_eq(port->net, id->net) &&
		    !memcmp(&port->asked, &id->local, sizeof(id->local))) {
			port->users++;
			*iwcm_port_in(&id->local) = port->number;
			return port;
		}
	}

	port = reserve(id, "rdma_listen", have_it_mapped);
	if (!IS_ERR(port))
		list_add(&port->node, &listeners);
	return port;
}

/* rdma_cm picks ports without a look at the host's, and nobody cares which a client has. */
struct iwcm_port *iwcm_port_for_client(struct iw_cm_id *id)
{
	return reserve(id, "rdma_connect", pick_another);
}

void iwcm_port_put(struct iwcm_port *port)
{
	if (IS_ERR_OR_NULL(port))
		return;

	guard(mutex)(&listeners_lock);
	if (--port->users)
		return;
	list_del(&port->node);
	if (port->socket)
		sock_release(port->socket);
	else
		iwcm_mapper_remove(port->mapping);
	kfree(port);
}
