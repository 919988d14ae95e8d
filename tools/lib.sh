# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Sourced by the shell scripts of the project.

set -euo pipefail
shopt -s inherit_errexit

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cache=$(realpath -m "${VERBENA_CACHE:-${XDG_CACHE_HOME:-${HOME-}/.cache}/verbena}")
series=6.12

# Debian keeps depmod and modinfo off an ordinary user's path.
PATH=$PATH:/usr/sbin:/sbin

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# Print the comment that opens the calling script, and exit with status $1.
usage() {
	sed -n '4,/^$/s/^# \?//p' "$0" >&$(($1 ? 2 : 1))
	exit "$1"
}

# Hold an exclusive lock on file $1, as descriptor 8, until the shell exits.
lock() {
	mkdir -p "$(dirname "$1")"
	exec 8>"$1"
	flock -n 8 && return
	say "waiting for another user of $1"
	flock 8
}

# Replace file $1 with standard input; keep its time stamp if nothing changes.
update_file() {
	cat >"$1.new"
	if cmp -s "$1.new" "$1"; then rm "$1.new"; else mv "$1.new" "$1"; fi
}

# The directory in the cache that belongs to this checkout alone.
checkout_cache() {
	echo "$cache/checkout/$(printf %s "$project" | sha256sum | cut -c1-12)"
}

# What `uname -r` prints under the kernel of the KDIR $1.
release_of() {
	cut -d'"' -f2 "$1/include/generated/utsrelease.h"
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "there is no sudo; run this as root: $*"
	fi
}

apt_as_root() {
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -q \
		-o DPkg::Lock::Timeout=600 -o Acquire::Retries=3 "$@" >&2
}
