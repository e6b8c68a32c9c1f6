#!/bin/sh
# Runs a command with arm64 programs emulated, also those that start each other. Only its own namespace is changed.
# It needs Debian's qemu-user-static, and Linux 6.7.
set -eu
exec unshare --map-root-user --mount sh -ec '
	folder=/proc/sys/fs/binfmt_misc
	mount -t binfmt_misc none $folder
	cat /usr/lib/binfmt.d/qemu-aarch64.conf >$folder/register
	exec "$@"' sh "$@"
