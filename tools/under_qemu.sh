#!/bin/sh
# Runs a command with every arm64 binary emulated, including child processes. It changes only its own namespaces.
# It needs Debian's qemu-user-static, and Linux 6.7.
set -eu
exec unshare --map-root-user --mount sh -ec '
	folder=/proc/sys/fs/binfmt_misc
	mount -t binfmt_misc none $folder
	cat /usr/lib/binfmt.d/qemu-aarch64.conf >$folder/register
	exec "$@"' sh "$@"
