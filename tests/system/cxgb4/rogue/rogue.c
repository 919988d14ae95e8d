// SPDX-License-Identifier: GPL-2.0
/* Hands the T5 model whatever work request is written, in hexadecimal, to a parameter. */
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/nsproxy.h>

/* From cxgb4's private header, which the headers package lacks. */
extern int cxgb4_ofld_send(struct net_device *dev, struct sk_buff *skb);

static int submit(const char *text, const struct kernel_param *parameter)
{
	size_t size = strcspn(text, "\n") / 2;
	struct net_device *port;
	struct sk_buff *skb;

	port = dev_get_by_name(current->nsproxy->net_ns, "eth0");
	skb = alloc_skb(size, GFP_KERNEL);
	if (!port || !skb || hex2bin(skb_put(skb, size), text, size)) {
		kfree_skb(skb);
		dev_put(port);
		return -EINVAL;
	}
	/* The lowest bit picks a control queue. */
	skb_set_queue_mapping(skb, !strcmp(parameter->name, "control"));
	cxgb4_ofld_send(port, skb);
	dev_put(port);
	return 0;
}

static const struct kernel_param_ops submit_ops = { .set = submit };

module_param_cb(control, &submit_ops, NULL, 0200);
module_param_cb(offload, &submit_ops, NULL, 0200);
MODULE_DESCRIPTION("Breaks the rules of the T5 model");
MODULE_LICENSE("GPL");
