// SPDX-License-Identifier: GPL-2.0
/*
 * Checks and translates accesses by key, and changes keys for work requests. A bad
 * key is its user's mistake and only fails; a bad MTT is the driver's.
 */
#include "memory.h"
#include "mpt.h"
#include "qp.h"

#define ACCESS_REMOTE	(ACCESS_REMOTE_READ | ACCESS_REMOTE_WRITE | ACCESS_ATOMIC)
#define MTT_PRESENT	1
#define PAGE_LIST_ALIGN	64

/* By the index alone: the caller minds the key's lowest byte. */
static struct mpt *find(const struct qp *qp, u32 key)
{
	struct mpt *mpt = qp->dev->transport->mpts[(key >> 8) % table_entries(qp->dev, ICM_MPT)];

	return mpt && mpt->owned && mpt_get(mpt, MPT_KEY_INDEX) == key >> 8 ? mpt : NULL;
}

static bool is_valid(const struct mpt *mpt, u32 key)
{
	return mpt_get(mpt, MPT_STATUS) == MPT_VALID && mpt_get(mpt, MPT_KEY_TAG) == (u8)key;
}

static bool within(const struct span *span, u64 start, u64 length)
{
	return span->address >= start && span->length <= length &&
	       span->address - start <= length - span->length;
}

static bool bound_elsewhere(const struct mpt *mpt, const struct qp *qp)
{
	return mpt_get(mpt, MPT_TYPE_2) && mpt_get(mpt, MPT_QPN) != qp->qpn;
}

/* Where an access goes. Without a region, the address is physical. */
struct target {
	const struct mpt *region;
	u64 address;
};

static bool resolve(const struct qp *qp, u32 pd, const struct span *span, enum access access,
		    struct target *target)
{
	const struct mpt *mpt = find(qp, span->key);
	u64 start;

	*target = (struct target){ .address = span->address };
	if (!span->length)
		return true;
	if (span->key == CAP_RESERVED_LKEY)
		return !(access & ACCESS_REMOTE) && qp_get(qp, QPC_RESERVED_LKEY);
	if (!mpt || !is_valid(mpt, span->key) || mpt_get(mpt, MPT_PD) != pd ||
	    !(mpt_get(mpt, MPT_ACCESS) & access) || bound_elsewhere(mpt, qp))
		return false;

	start = mpt_get(mpt, MPT_START);
	if (!within(span, mpt->zero_based ? 0 : start, mpt_get(mpt, MPT_LENGTH)))
		return false;
	if (!mpt_get(mpt, MPT_REGION)) {
		if (mpt->zero_based)
			target->address += start;
		mpt = mpt->region;
		if (!mpt)
			return false;
	}
	if (!mpt_get(mpt, MPT_PHYSICAL))
		target->region = mpt;
	return true;
}

/* The next piece of at most *@length bytes that is contiguous in the guest's memory. */
static void *map_piece(struct device *dev, const struct target *target, u64 *length)
{
	const struct mpt *region = target->region;
	u64 nth, page, offset;
	u32 shift;

	if (!region)
		return dma_map(target->address, *length);

	shift = mpt_get(region, MPT_PAGE_SHIFT);
	nth = (target->address >> shift) - (mpt_get(region, MPT_START) >> shift);
	if (!icm_read_mtt(dev, mpt_get(region, MPT_MTT) + nth * MTT_SIZE, &page)) {
		violation("mtt-absent", "page %llu of MPT %#x has no MTT", nth, region->index);
		return NULL;
	}
	if (page % BIT(shift)) {
		violation("mtt-alignment", "page %llu of MPT %#x is at %#llx, but has 2^%u bytes",
			  nth, region->index, page, shift);
		return NULL;
	}
	offset = target->address % BIT(shift);
	*length = min(*length, BIT(shift) - offset);
	return dma_map(page + offset, *length);
}

static bool copy(const struct qp *qp, u32 pd, const struct span *span, enum access access,
		 u8 *to, const u8 *from)
{
	struct target target;
	u64 piece;

	if (!resolve(qp, pd, span, access, &target))
		return false;
	for (u64 done = 0; done < span->length; done += piece) {
		u8 *guest;

		piece = span->length - done;
		guest = map_piece(qp->dev, &target, &piece);
		if (!guest)
			return false;
		if (to) {
			memcpy(to + done, guest, piece);
		} else {
			/* Programs poll the last byte of a message. */
			memcpy(guest, from + done, piece - 1);
			__atomic_store_n(guest + piece - 1, from[done + piece - 1],
					 __ATOMIC_RELEASE);
		}
		target.address += piece;
	}
	return true;
}

bool memory_allows(const struct qp *qp, u32 pd, const struct span *span, enum access access)
{
	struct target target;

	return resolve(qp, pd, span, access, &target);
}

bool memory_read(const struct qp *qp, u32 pd, const struct span *span, enum access access,
		 void *to)
{
	return copy(qp, pd, span, access, to, NULL);
}

bool memory_write(const struct qp *qp, u32 pd, const struct span *span, enum access access,
		  const void *from)
{
	return copy(qp, pd, span, access, NULL, from);
}

static void make_valid(struct mpt *mpt, const struct span *span, u32 access)
{
	field_set(mpt->entry, MPT_STATUS, MPT_VALID);
	field_set(mpt->entry, MPT_KEY_TAG, (u8)span->key);
	field_set(mpt->entry, MPT_ACCESS, access);
	field_set(mpt->entry, MPT_START, span->address);
	field_set(mpt->entry, MPT_LENGTH, span->length);
}

static bool load_page_list(struct device *dev, const struct mpt *region, u64 list, u64 pages)
{
	const u8 *entries;

	if (list % PAGE_LIST_ALIGN || list % CAP_PAGE_SIZE + pages * MTT_SIZE > CAP_PAGE_SIZE) {
		violation("page-list", "%llu pages for MPT %#x are listed at %#llx: %s", pages,
			  region->index, list, "unaligned, or across a page");
		return false;
	}
	entries = dma_map(list, pages * MTT_SIZE);
	for (u64 i = 0; entries && i < pages; i++) {
		void *mtt = icm_entry(dev, ICM_MTT, mpt_get(region, MPT_MTT) / MTT_SIZE + i);
		u64 page = get_be64(entries + i * MTT_SIZE);

		if (!mtt || !(page & MTT_PRESENT)) {
			violation("page-list", "page %llu for MPT %#x %s", i, region->index,
				  mtt ? "is not marked present" : "has no ICM for its MTT");
			return false;
		}
		put_be64(mtt, page);
	}
	return entries;
}

bool memory_fast_register(const struct qp *qp, const u8 *segment)
{
	struct span span = { field_get(segment, REGISTER_START),
			     field_get(segment, REGISTER_LENGTH),
			     field_get(segment, REGISTER_KEY) };
	u32 shift = field_get(segment, REGISTER_PAGE_SHIFT);
	u32 access = field_get(segment, REGISTER_ACCESS);
	u64 last = span.address + span.length - 1, pages = 0;
	struct mpt *region = find(qp, span.key);

	if (!qp_get(qp, QPC_FAST_REGISTRATION) || !region ||
	    !mpt_get(region, MPT_FAST_REGISTRATION) || mpt_get(region, MPT_STATUS) != MPT_FREE ||
	    mpt_get(region, MPT_PD) != qp->pd || shift < CAP_PAGE_SHIFT)
		return false;
	if (access & ACCESS_REMOTE && !mpt_get(region, MPT_MAY_BE_REMOTE))
		return false;
	if (span.length) {
		pages = (last >> shift) - (span.address >> shift) + 1;
		if (last < span.address || pages > mpt_get(region, MPT_MTT_ENTRIES) ||
		    !load_page_list(qp->dev, region, field_get(segment, REGISTER_PAGE_LIST), pages))
			return false;
	}
	make_valid(region, &span, access);
	field_set(region->entry, MPT_PAGE_SHIFT, shift);
	return true;
}

static bool can_hold(const struct qp *qp, const struct mpt *region, u32 key,
		     const struct span *span, u32 access)
{
	u32 needs = ACCESS_BIND;

	if (access & (ACCESS_REMOTE_WRITE | ACCESS_ATOMIC))
		needs |= ACCESS_LOCAL_WRITE;
	return region && mpt_get(region, MPT_REGION) && is_valid(region, key) &&
	       mpt_get(region, MPT_PD) == qp->pd &&
	       (mpt_get(region, MPT_ACCESS) & needs) == needs &&
	       within(span, mpt_get(region, MPT_START), mpt_get(region, MPT_LENGTH));
}

bool memory_bind(const struct qp *qp, const u8 *segment)
{
	struct span span = { field_get(segment, BIND_START), field_get(segment, BIND_LENGTH),
			     field_get(segment, BIND_KEY) };
	u32 access = field_get(segment, BIND_ACCESS) * ACCESS_REMOTE_READ;
	u32 region_key = field_get(segment, BIND_REGION_KEY);
	struct mpt *window = find(qp, span.key), *region = NULL;
	bool zero_based = field_get(segment, BIND_ZERO_BASED);
	bool type_2 = field_get(segment, BIND_TYPE_2);

	if (!window || mpt_get(window, MPT_REGION) || mpt_get(window, MPT_PD) != qp->pd ||
	    mpt_get(window, MPT_TYPE_2) != type_2)
		return false;
	if (type_2 ? mpt_get(window, MPT_STATUS) != MPT_FREE || !span.length : zero_based)
		return false;
	/* A window of type 1 is unbound by binding it to nothing. */
	if (span.length) {
		region = find(qp, region_key);
		if (!can_hold(qp, region, region_key, &span, access))
			return false;
		region->windows++;
	}
	window_unbind(window);
	window->region = region;
	window->zero_based = zero_based;
	make_valid(window, &span, access);
	if (type_2)
		field_set(window->entry, MPT_QPN, qp->qpn);
	return true;
}

bool memory_invalidate(const struct qp *qp, u32 key, bool remote)
{
	struct mpt *mpt = find(qp, key);

	if (!mpt || mpt_get(mpt, MPT_PD) != qp->pd || mpt->windows ||
	    !mpt_get(mpt, remote ? MPT_REMOTE_INVALIDATION : MPT_LOCAL_INVALIDATION))
		return false;
	if (mpt_get(mpt, MPT_STATUS) == MPT_FREE)
		return true;
	if (!is_valid(mpt, key) || (remote && bound_elsewhere(mpt, qp)))
		return false;
	window_unbind(mpt);
	field_set(mpt->entry, MPT_STATUS, MPT_FREE);
	return true;
}
