#!/bin/sh
# Builds reprobox into a folder on a CI runner, and installs the tools for its sandbox and for source builds. Requires Go and apt.
set -eu
folder=$1

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

for program in bwrap ccache git python3; do
	if ! command -v "$program" >/dev/null; then
		as_root apt-get update -qq
		as_root apt-get install -qq --no-install-recommends bubblewrap ccache git python3 python3-pip >/dev/null
		break
	fi
done
# Ubuntu denies user namespaces to unprivileged users. Lift that only on GitHub-hosted runners, which are discarded after the job.
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ -e /proc/sys/kernel/apparmor_restrict_unprivileged_userns ]; then
	as_root sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0
fi
CGO_ENABLED=0 go build -C "$(dirname "$0")/.." -trimpath -buildvcs=false -o "$folder/reprobox" ./cmd/reprobox
