# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
#
# Sourced after lib.sh by the scripts that build for the kernel in $kdir, under
# the directory $out.

# What we need of a kernel's source: the consumers, and the private headers of cxgb4.
consumer_sources=(drivers/nvme net/sunrpc drivers/infiniband/ulp/ipoib)
cxgb4_sources=(drivers/infiniband/hw/cxgb4 drivers/net/ethernet/chelsio)

kernel_option() {
	sed -n "s/^CONFIG_$1=//p" "$kdir/include/config/auto.conf"
}

# The tree behind $kdir. A distribution's has headers only.
kernel_tree() {
	local makefile

	makefile=$(sed -n '1,3s/^include \(\/.*\)\/Makefile$/\1/p' "$kdir/Makefile")
	echo "${makefile:-$kdir}"
}

version_of() {
	sed -n '1,9s/^\(VERSION\|PATCHLEVEL\|SUBLEVEL\) = //p' "$1/Makefile" 2>/dev/null | paste -sd.
}

# Make sure of our parts of the archive $1 in $2.
unpack_source() {
	local parts=(Makefile "${consumer_sources[@]}" "${cxgb4_sources[@]}") identity

	identity=$(stat -Lc '%n %s %Y' "$1")
	[[ $(cat "$2/.archive" 2>/dev/null) != "$identity" ]] || return 0
	say "unpacking parts of $1"
	rm -rf "$2"
	mkdir -p "$2"
	XZ_DEFAULTS=-T0 tar -xmf "$1" -C "$2" --no-same-owner --strip-components=1 --wildcards \
		--no-wildcards-match-slash "${parts[@]/#/*/}" || return
	echo "$identity" >"$2/.archive"
}

# Print the directory with the source of that very kernel: $1, if it is given.
find_source() {
	local places=("$1") dir

	[[ $1 ]] || places=("$(kernel_tree)" "$cache"/kernel/*/source
			    "/usr/src/linux-source-$series"{,.tar.xz})
	for dir in "${places[@]}"; do
		if [[ -f $dir ]]; then
			unpack_source "$dir" "$out/linux-source" || continue
			dir=$out/linux-source
		fi
		[[ -e $dir/drivers/infiniband/hw/cxgb4/t4fw_ri_api.h ]] || continue
		[[ $(version_of "$dir") == "$(version_of "$(kernel_tree)")" ]] || continue
		realpath "$dir"
		return
	done
	return 1
}

source_advice() {
	echo "the source of Linux $(version_of "$(kernel_tree)");" \
		"install that version of linux-source-$series, or give KSRC=<that>"
}

# Run kbuild in the directory $1.
kbuild() {
	local flags=()

	command -v pahole >/dev/null || flags+=(CONFIG_DEBUG_INFO_BTF_MODULES=)
	[[ ${MAKEFLAGS-} == *-j* ]] || flags+=("-j$(nproc)")
	# O= is ours: the kernel's make must not take it for its own.
	make --no-print-directory -C "$kdir" M="$1" O= "${flags[@]}" "${@:2}"
}

# modpost settles for the stock stack's export of a symbol that we lack. Fail if
# a module built in $1 has one.
check_symbols() {
	local module stolen status=0

	while read -r module; do
		stolen=$(nm -u "$module" | awk '
			part == "ours" { ours[$2]; next }
			part == "stock" { if ($3 ~ /^(drivers\/infiniband|net\/smc)\//) stock[$2] = $3; next }
			($2 in stock) && !($2 in ours) { print "\t" $2 " (" stock[$2] ")" }
			' part=ours "$out/Module.symvers" part=stock "$kdir/Module.symvers" part=used -)
		[[ -n $stolen ]] || continue
		say "$(basename "$module" .o) needs symbols that only the stock stack exports:"$'\n'"$stolen"
		rm -f "${module%.o}.ko"
		status=1
	done <"$1/modules.order"
	return "$status"
}
