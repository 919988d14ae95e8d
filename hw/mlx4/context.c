// SPDX-License-Identifier: GPL-2.0
/* User contexts and protection domains, and what we tell rdma-core's mlx4 library. */
#include <linux/mlx4/qp.h>
#include <rdma/mlx4-abi.h>

#include "context.h"

/* The offsets, in pages, at which the library maps registers. */
enum { PAGE_DOORBELLS = 0, PAGE_BLUEFLAME = 1, PAGE_CLOCK = 3 };

int mlx4_ib_take_request(struct ib_udata *udata, const char *verb, void *request, size_t size)
{
	int err = ib_copy_from_udata(request, udata, size);

	if (err != -EFAULT)
		return err;
	return ib_refuse(udata->context->device, verb, err,
			 "cannot read %zu bytes from the library's request of %zu", size,
			 udata->inlen);
}

static int give_response(struct ib_udata *udata, const char *verb, const void *response,
			 size_t size)
{
	int err = ib_copy_to_udata(udata, response, size);

	if (err != -EFAULT)
		return err;
	return ib_refuse(udata->context->device, verb, err,
			 "cannot write %zu bytes to the library's response of %zu", size,
			 udata->outlen);
}

/* The response for a PD, CQ or SRQ. Does nothing for the kernel. */
int mlx4_ib_give_number(struct ib_udata *udata, const char *verb, u32 number)
{
	return udata ? give_response(udata, verb, &number, sizeof(number)) : 0;
}

static int describe_adapter(const struct ib_device *ibdev, struct ib_udata *udata)
{
	const struct mlx4_caps *caps = &mlx4_hw(ibdev)->caps;
	const struct mlx4_ib_alloc_ucontext_resp_v3 old = {
		.qp_tab_size = caps->num_qps,
		.bf_reg_size = caps->bf_reg_size,
		.bf_regs_per_page = caps->bf_regs_per_page,
	};
	const struct mlx4_ib_alloc_ucontext_resp new = {
		.dev_caps = caps->userspace_caps,
		.qp_tab_size = old.qp_tab_size,
		.bf_reg_size = old.bf_reg_size,
		.bf_regs_per_page = old.bf_regs_per_page,
		.cqe_size = caps->cqe_size,
	};

	if (ibdev->ops.uverbs_abi_ver == MLX4_IB_UVERBS_ABI_VERSION)
		return give_response(udata, "get_context", &new, sizeof(new));
	return give_response(udata, "get_context", &old, sizeof(old));
}

static int offer_page(struct mlx4_ib_context *context, int page, phys_addr_t phys)
{
	const struct ib_mmap_io io = {
		.kind = page == PAGE_BLUEFLAME ? IB_MMAP_WRITE_COMBINED : IB_MMAP_UNCACHED,
		.size = PAGE_SIZE,
		.read_only = page == PAGE_CLOCK,
		.phys = phys,
	};
	int err = ib_mmap_offer_io_at(&context->ib, &io, page * PAGE_SIZE);

	if (!err)
		context->offered |= BIT(page);
	return err;
}

static int offer_pages(struct mlx4_ib_context *context)
{
	struct mlx4_dev *hw = mlx4_hw(context->ib.device);
	struct mlx4_clock_params clock;
	int err;

	err = offer_page(context, PAGE_DOORBELLS, PFN_PHYS(context->uar.pfn));
	/* The BlueFlame pages follow all the doorbell pages, in the same order. */
	if (!err && hw->caps.bf_reg_size)
		err = offer_page(context, PAGE_BLUEFLAME,
				 PFN_PHYS(context->uar.pfn + hw->caps.num_uars));
	if (!err && !mlx4_get_internal_clock_params(hw, &clock))
		err = offer_page(context, PAGE_CLOCK,
				 round_down(pci_resource_start(hw->persist->pdev, clock.bar) +
					    clock.offset, PAGE_SIZE));
	return err;
}

int mlx4_ib_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata)
{
	struct mlx4_ib_context *context = to_mlx4_context(ibcontext);
	struct mlx4_ib_device *dev = to_mlx4_device(ibcontext->device);
	int err = mlx4_ib_is_dead(dev) ? -EIO : mlx4_uar_alloc(dev->hw, &context->uar);

	if (err)
		return mlx4_ib_check(&dev->ib, "get_context", err, "provide a doorbell page");

	mutex_init(&context->records_lock);
	xa_init_flags(&context->record_pages, XA_FLAGS_ACCOUNT);
	err = offer_pages(context) ?: describe_adapter(&dev->ib, udata);
	if (err)
		mlx4_ib_dealloc_ucontext(ibcontext);
	return err;
}

void mlx4_ib_dealloc_ucontext(struct ib_ucontext *ibcontext)
{
	struct mlx4_ib_context *context = to_mlx4_context(ibcontext);
	unsigned int page;

	for_each_set_bit(page, &context->offered, PAGE_CLOCK + 1)
		ib_mmap_withdraw(ibcontext, page * PAGE_SIZE);
	mlx4_uar_free(mlx4_hw(ibcontext->device), &context->uar);
}

/* The capabilities for RSS and TSO are those of raw packet QPs, and stay zero. */
int mlx4_ib_query_device_user(struct ib_device *ibdev, struct ib_udata *udata)
{
	struct mlx4_dev *hw = mlx4_hw(ibdev);
	struct mlx4_uverbs_ex_query_device_resp response = {
		.response_length = min(udata->outlen, sizeof(response)),
		.max_inl_recv_sz = hw->caps.max_rq_sg * sizeof(struct mlx4_wqe_data_seg),
	};
	struct mlx4_clock_params clock;

	if (udata->outlen >= offsetofend(typeof(response), hca_core_clock_offset) &&
	    !mlx4_get_internal_clock_params(hw, &clock)) {
		response.comp_mask = MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET;
		response.hca_core_clock_offset = offset_in_page(clock.offset);
	}
	return ib_copy_to_udata(udata, &response, response.response_length);
}

int mlx4_ib_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mlx4_ib_pd *pd = container_of(ibpd, struct mlx4_ib_pd, ib);
	int err = mlx4_pd_alloc(mlx4_hw(ibpd->device), &pd->number);

	if (err)
		return mlx4_ib_check(ibpd->device, "alloc_pd", err, "provide a PD");

	err = mlx4_ib_give_number(udata, "alloc_pd", pd->number);
	if (err)
		mlx4_ib_dealloc_pd(ibpd);
	return err;
}

void mlx4_ib_dealloc_pd(struct ib_pd *ibpd)
{
	mlx4_pd_free(mlx4_hw(ibpd->device), mlx4_ib_pdn(ibpd));
}
