// SPDX-License-Identifier: GPL-2.0

#include <linux/jhash.h>
#include <net/ipv6.h>
#include <net/netns/hash.h>

#include "history.h"
#include "prefix.h"

#define SPEAKERS	128

struct smc_history {
	spinlock_t lock;		/* protects tallies */
	struct smc_tallies tallies;
	u32 speakers[SPEAKERS];		/* hashes of address and port; no lock */
};

static struct smc_history *history_of(const struct sock *tcp)
{
	return smc_net(sock_net(tcp))->history;
}

static void count_code(struct smc_code_tally codes[SMC_HISTORY_CODES], u32 reason)
{
	struct smc_code_tally *tally = codes;

	while (tally->count && tally->reason != reason && tally < &codes[SMC_HISTORY_CODES - 1])
		tally++;
	tally->reason = reason;
	tally->count++;
}

static struct smc_outcome_tally *find_outcome(struct smc_tallies *tallies, enum smc_role role,
					      const struct smc_fallback *why)
{
	struct smc_outcome_tally *oldest = tallies->outcomes;

	for (int i = 0; i < SMC_HISTORY_OUTCOMES; i++) {
		struct smc_outcome_tally *tally = &tallies->outcomes[i];

		if (tally->count && tally->role == role && !memcmp(&tally->why, why, sizeof(*why)))
			return tally;
		if (tally->last_turn < oldest->last_turn)
			oldest = tally;
	}
	*oldest = (struct smc_outcome_tally) { .role = role, .why = *why };
	return oldest;
}

/* The connection on @tcp has fallen back, or its handshake has failed. */
void smc_history_add(const struct sock *tcp, enum smc_role role, const struct smc_fallback *why)
{
	struct smc_history *history = history_of(tcp);
	struct smc_tallies *tallies = &history->tallies;
	struct smc_outcome_tally *outcome;

	guard(spinlock_bh)(&history->lock);
	if (why->reason)
		count_code(tallies->codes[role], why->reason);
	outcome = find_outcome(tallies, role, why);
	outcome->count++;
	outcome->last_turn = ++tallies->turn;
	outcome->last_peer = smc_peer_address(tcp);
}

/* For the caller to kfree(), or NULL. */
struct smc_tallies *smc_history_copy(const struct net *net)
{
	struct smc_tallies *copy = kmalloc(sizeof(*copy), GFP_KERNEL);
	struct smc_history *history = smc_net(net)->history;

	guard(spinlock_bh)(&history->lock);
	if (copy)
		*copy = history->tallies;
	return copy;
}

/* With the port, since a proxy may have another port of the same address. */
static u32 peer_hash(const struct sock *tcp)
{
	struct in6_addr addr = smc_peer_address(tcp);

	return __ipv6_addr_jhash(&addr, net_hash_mix(sock_net(tcp)) ^ ntohs(tcp->sk_dport)) ?: 1;
}

/* The peer has sent a proper CLC message. It stays known until another takes its place. */
void smc_history_note_speaker(const struct sock *tcp)
{
	u32 hash = peer_hash(tcp);

	WRITE_ONCE(history_of(tcp)->speakers[hash % SPEAKERS], hash);
}

bool smc_history_knows_speaker(const struct sock *tcp)
{
	u32 hash = peer_hash(tcp);

	return READ_ONCE(history_of(tcp)->speakers[hash % SPEAKERS]) == hash;
}

int smc_history_net_init(struct net *net)
{
	struct smc_history *history = kzalloc(sizeof(*history), GFP_KERNEL);

	if (!history)
		return -ENOMEM;
	spin_lock_init(&history->lock);
	smc_net(net)->history = history;
	return 0;
}

void smc_history_net_exit(struct net *net)
{
	kfree(smc_net(net)->history);
}
