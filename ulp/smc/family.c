// SPDX-License-Identifier: GPL-2.0
/* The ways to an SMC socket: AF_SMC, IPPROTO_SMC in either IP family, and a listener. */

#include <linux/module.h>
#include <net/protocol.h>
#include <net/tcp.h>

#include "socket.h"

static int smc_release(struct socket *sock)
{
	if (sock->sk)
		smc_sock_destroy(smc_sk(sock->sk), false);
	return 0;
}

static const struct proto_ops smc_ops = {
	.family		= PF_SMC,
	.owner		= THIS_MODULE,
	.release	= smc_release,
	.bind		= smc_bind,
	.connect	= smc_connect,
	.socketpair	= sock_no_socketpair,
	.accept		= smc_accept,
	.getname	= smc_getname,
	.poll		= smc_poll,
	.ioctl		= smc_ioctl,
	.listen		= smc_listen,
	.shutdown	= smc_shutdown,
	.setsockopt	= smc_setsockopt,
	.getsockopt	= smc_getsockopt,
	.sendmsg	= smc_sendmsg,
	.recvmsg	= smc_recvmsg,
	.mmap		= smc_mmap,
	.splice_read	= smc_splice_read,
	.splice_eof	= smc_splice_eof,
	.set_peek_off	= smc_set_peek_off,
	.set_rcvlowat	= smc_set_rcvlowat,
};

/* After a failure the caller releases @sk with sk_common_release(), here and below. */
static int open_over(struct sock *sk, int ip_family)
{
	struct socket *tcp;
	int ret;

	set_bit(SOCK_CUSTOM_SOCKOPT, &sk->sk_socket->flags);
	set_bit(SOCK_SUPPORT_ZC, &sk->sk_socket->flags);
	/* Made as the caller would make it: it may outlive us, and must then hold the namespace. */
	ret = __sock_create(sock_net(sk), ip_family, SOCK_STREAM, IPPROTO_TCP, &tcp,
			    sk->sk_kern_sock);
	return ret ?: smc_sock_init(smc_sk(sk), tcp);
}

static int open_for_ip(struct sock *sk)
{
	return open_over(sk, sk->sk_family);
}

/* Only for a socket that no program has seen. */
static void undo_open(struct sock *sk)
{
	if (smc_sk(sk)->tcp)
		smc_sock_dismantle(smc_sk(sk), true);
}

/* sk_common_release() insists on one. */
static void unhash(struct sock *sk)
{
}

static struct proto smc_proto = {
	.name			= "SMC",
	.owner			= THIS_MODULE,
	.init			= open_for_ip,
	.destroy		= undo_open,
	.unhash			= unhash,
	.release_cb		= smc_sock_resume_work,
	.obj_size		= sizeof(struct smc_sock),
	.ipv6_pinfo_offset	= offsetof(struct smc_sock, inet6),
};

/* A child of @listener's kind, as yet without a struct socket. Takes over @tcp in any case. */
struct smc_sock *smc_sock_clone(struct smc_sock *listener, struct socket *tcp)
{
	struct sock *parent = &listener->sk, *sk;

	sk = sk_alloc(sock_net(parent), parent->sk_family, GFP_KERNEL, &smc_proto,
		      parent->sk_kern_sock);
	if (!sk) {
		sock_release(tcp);
		return NULL;
	}
	sock_init_data(NULL, sk);
	sk->sk_type = SOCK_STREAM;
	sk->sk_protocol = parent->sk_protocol;
	sk->sk_destruct = parent->sk_destruct;
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == PF_INET6)
		inet_sk(sk)->pinet6 = &smc_sk(sk)->inet6;
#endif
	if (smc_sock_init(smc_sk(sk), tcp)) {
		sk_common_release(sk);
		return NULL;
	}
	return smc_sk(sk);
}

static int smc_create(struct net *net, struct socket *sock, int protocol, int kern)
{
	struct sock *sk;
	int ret;

	if (sock->type != SOCK_STREAM)
		return -ESOCKTNOSUPPORT;
	if (protocol != SMCPROTO_SMC && protocol != SMCPROTO_SMC6)
		return -EPROTONOSUPPORT;

	sk = sk_alloc(net, PF_SMC, GFP_KERNEL, &smc_proto, kern);
	if (!sk)
		return -ENOMEM;
	sock->ops = &smc_ops;
	sock->state = SS_UNCONNECTED;
	sock_init_data(sock, sk);
	sk->sk_protocol = protocol;

	ret = open_over(sk, protocol == SMCPROTO_SMC6 ? PF_INET6 : PF_INET);
	if (ret)
		sk_common_release(sk);
	return ret;
}

static const struct net_proto_family smc_family = {
	.family	= PF_SMC,
	.owner	= THIS_MODULE,
	.create	= smc_create,
};

#define SMC_PROTOSW \
	{ .type = SOCK_STREAM, .protocol = IPPROTO_SMC, .prot = &smc_proto, .ops = &smc_ops }

static struct inet_protosw smc_for_ipv4 = SMC_PROTOSW;

#if IS_ENABLED(CONFIG_IPV6)
static struct inet_protosw smc_for_ipv6 = SMC_PROTOSW;

static int register_for_ipv6(void)
{
	return inet6_register_protosw(&smc_for_ipv6);
}

static void unregister_for_ipv6(void)
{
	inet6_unregister_protosw(&smc_for_ipv6);
}
#else
static int register_for_ipv6(void)
{
	return 0;
}

static void unregister_for_ipv6(void)
{
}
#endif

int __init smc_socket_init(void)
{
	int ret = proto_register(&smc_proto, 1);

	if (ret)
		return ret;
	static_branch_enable(&tcp_have_smc);
	ret = sock_register(&smc_family);
	if (ret)
		goto err_proto;
	ret = register_for_ipv6();
	if (ret)
		goto err_family;
	inet_register_protosw(&smc_for_ipv4);
	return 0;

err_family:
	sock_unregister(PF_SMC);
err_proto:
	static_branch_disable(&tcp_have_smc);
	proto_unregister(&smc_proto);
	return ret;
}

void smc_socket_exit(void)
{
	inet_unregister_protosw(&smc_for_ipv4);
	unregister_for_ipv6();
	sock_unregister(PF_SMC);
	static_branch_disable(&tcp_have_smc);
	proto_unregister(&smc_proto);
}

/* IPPROTO_SMC and SOCK_STREAM are enumerators, which the preprocessor cannot spell out. */
MODULE_ALIAS_NET_PF_PROTO_TYPE(PF_INET, 256, 1);
#if IS_ENABLED(CONFIG_IPV6)
MODULE_ALIAS_NET_PF_PROTO_TYPE(PF_INET6, 256, 1);
#endif
