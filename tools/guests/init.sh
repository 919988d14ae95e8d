#!/busybox sh
# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=dash disable=SC2154
#
# A guest's first process. initramfs.py writes the settings and the lists.
# A failure ends it, so the kernel panics and the runner shows the console.

set -e
# shellcheck source=/dev/null
. /settings

# Busybox finds its applets through /proc.
/busybox mkdir -p /proc /host /changes /new
/busybox mount -t proc proc /proc

echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
echo 0 >/proc/sys/net/ipv6/conf/default/router_solicitations
echo 60 >/proc/sys/kernel/hung_task_timeout_secs
echo "$name" >/proc/sys/kernel/hostname

while read -r module; do
	insmod "/$module"
done </boot_modules

p9=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$p9,ro,cache=loose,noxattr" host /host
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /new

mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs dev /new/dev
mkdir -p /new/dev/pts /new/dev/shm /new/share /new/lib/modules /new/etc/modprobe.d
mount -t devpts devpts /new/dev/pts
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr
mount -t debugfs debugfs /new/sys/kernel/debug
for directory in dev/shm tmp run lib/modules etc/modprobe.d; do
	mount -t tmpfs tmpfs "/new/$directory"
done
ln -s "$module_tree" "/new/lib/modules/$release"

# These two may lie under /tmp, or one within the other. The checkout is not
# cached, so that a program rebuilt on the host is new in the guest too.
mkdir -p "/new$checkout"
mount -t 9p -o "$p9,ro,cache=none" checkout "/new$checkout"
mkdir -p "/new$cache"
mount -o bind "/host$cache" "/new$cache"
mount -t 9p -o "$p9,cache=none" share /new/share
while read -r directory; do
	mount -t tmpfs -o ro tmpfs "/new$directory"
done </hidden

ip link set lo up
while read -r found_as interface ipv4 ipv6; do
	[ "$found_as" = "$interface" ] || ip link set "$found_as" name "$interface"
	ip link set "$interface" up
	ip address add "$ipv4" dev "$interface"
	ip address add "$ipv6" dev "$interface"
done </interfaces

cp /agent /new/run/agent
exec switch_root /new /run/agent "$checkout"
