"""A real sshd and a real one-node Slurm, on loopback."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support import free_port, listening, need, until


def program(name):
    return need(shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin"), name)


@contextlib.contextmanager
def serving(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as server:
        try:
            yield server
        finally:
            server.terminate()


@contextlib.contextmanager
def sshd(folder, path="/usr/bin:/bin", variables=""):
    """Yields the environment variables with which `ssh far` logs in. The remote machine has neither reprobox nor uv."""
    for key in ("host", "client"):
        subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    port = free_port()
    far = f"PATH={path} REPROBOX_HOME={folder}/state REPROBOX_CACHE={folder}/cache {variables}"
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/client.pub\n"
        f"StrictModes no\nUsePAM no\nPidFile none\nSetEnv {far}\n"
    )
    (folder / "config").write_text(
        f"Host far\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/client\n"
        f"UserKnownHostsFile {folder}/known\nStrictHostKeyChecking accept-new\nBatchMode yes\nLogLevel ERROR\n"
    )
    # ssh finds ~/.ssh through /etc/passwd and ignores HOME, so the test's config needs a wrapper.
    wrapper = folder / "bin" / "ssh"
    wrapper.parent.mkdir()
    logs = f"echo $$ > {folder}/client.pid\necho $$ >> {folder}/logins"
    wrapper.write_text(f'#!/bin/sh\n{logs}\nexec {program("ssh")} -F {folder}/config "$@"\n')
    wrapper.chmod(0o755)
    with serving([program("sshd"), "-D", "-f", folder / "sshd_config"]):
        until(lambda: listening(port), "sshd listens")
        yield {"PATH": f"{wrapper.parent}:{os.environ['PATH']}"}


@contextlib.contextmanager
def slurm():
    """Yields the environment variables for srun. The partition `debug` has one node, with the feature `fast`."""
    need(os.getuid() == 0, "root access, which slurmd needs,")
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder, node = Path(name), socket.gethostname().partition(".")[0]
        folder.chmod(0o755)
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        files = [f"--{option}={folder}/{option}" for option in ("socket", "pid-file", "seed-file")]
        stack.enter_context(serving([program("munged"), "--foreground", "--force", f"--key-file={folder}/key", *files]))
        until((folder / "socket").exists, "munged listens")
        (folder / "slurm.conf").write_text(f"""
ClusterName=test
SlurmctldHost={node}(127.0.0.1)
SlurmctldPort={free_port()}
SlurmdPort={free_port()}
SlurmUser=root
AuthInfo=socket={folder}/socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={node} NodeAddr=127.0.0.1 CPUs=4 Features=fast
PartitionName=debug Nodes=ALL Default=YES State=UP
""")
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        env = {"SLURM_CONF": str(folder / "slurm.conf")}
        for daemon in ("slurmctld", "slurmd"):
            stack.enter_context(serving([program(daemon), "-D"], env={**os.environ, **env}))
        until(lambda: ask(env, "sinfo", "--format=%t") == ["idle"], "the node is idle")
        yield env


def ask(env, *command):
    done = subprocess.run([*command, "--noheader"], env={**os.environ, **env}, capture_output=True, check=False)
    return done.stdout.decode().split()
