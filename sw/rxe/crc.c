// SPDX-License-Identifier: GPL-2.0
/* CRC-32. On x86 the processor's help with it is offered only through the crypto API. */

#include <crypto/hash.h>
#include <linux/crc32.h>
#include <linux/mm.h>

#include "crc.h"

/* Below this, saving the vector registers costs more than they gain. */
#define ACCELERATED_MIN	256

static struct crypto_shash *accelerated __read_mostly;

static bool has_accelerator(void)
{
	return IS_REACHABLE(CONFIG_CRYPTO_HASH) && accelerated;
}

u32 rxe_crc32(u32 crc, const u8 *data, unsigned int len)
{
	SHASH_DESC_ON_STACK(desc, accelerated);
	__le32 sum;

	if (len >= ACCELERATED_MIN && has_accelerator()) {
		desc->tfm = accelerated;
		if (!crypto_shash_import(desc, &crc) &&
		    !crypto_shash_finup(desc, data, len, (u8 *)&sum))
			return le32_to_cpu(sum);
	}
	return crc32_le(crc, data, len);
}

/* The API does not promise that a driver's state is the plain sum. */
static bool is_worth_using(void)
{
	const u8 *sample = page_address(ZERO_PAGE(0));

	return !strstr(crypto_shash_driver_name(accelerated), "generic") &&
	       crypto_shash_statesize(accelerated) == sizeof(u32) &&
	       rxe_crc32(1, sample, ACCELERATED_MIN) == crc32_le(1, sample, ACCELERATED_MIN);
}

void rxe_crc_init(void)
{
	struct crypto_shash *hash;

	if (!IS_REACHABLE(CONFIG_CRYPTO_HASH))
		return;
	hash = crypto_alloc_shash("crc32", 0, 0);
	if (IS_ERR(hash))
		return;
	accelerated = hash;
	if (!is_worth_using())
		rxe_crc_exit();
}

void rxe_crc_exit(void)
{
	if (has_accelerator())
		crypto_free_shash(accelerated);
	accelerated = NULL;
}
