"""Replays an untrusted bundle that attempts operations which the sandbox must block, and others which it must allow.

Usage: guards.py REPROBOX. It needs only Python, so it also runs in a container. This script creates every file, socket
and process that the bundle targets. It prints, as JSON, which attempts worked with and without the sandbox.
The attempts that must be allowed have names that start with "own ".
"""

import contextlib
import ctypes
import json
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

ATTEMPTS = """
import contextlib, ctypes, fcntl, multiprocessing, os, resource, shutil, signal, socket, struct, subprocess, sys
import threading
from multiprocessing import connection, shared_memory
if "OUTSIDE" not in os.environ:
    raise ValueError("captured")
outside, victim, name = os.environ["OUTSIDE"], int(os.environ["VICTIM"]), os.environ["NAME"]
shared, libc = os.environ["SHARED"], ctypes.CDLL(None, use_errno=True)

def unix(kind=socket.SOCK_STREAM):
    return socket.socket(socket.AF_UNIX, kind)

def through_link():
    os.symlink(outside + "/agent", "link")
    unix().connect("link")

def after_bind():
    client = unix()
    client.bind("bound")
    client.connect(outside + "/agent")

def while_the_address_changes():
    own, address = unix(), ctypes.create_string_buffer(110)
    own.bind("own")
    own.listen(4000)
    forms = [struct.pack("H108s", family, path.encode()) for family, path in
             [(socket.AF_UNIX, "own"), (socket.AF_UNIX, outside + "/agent"), (socket.AF_INET, "")]]
    done = threading.Event()
    def change():
        while not done.is_set():
            for form in forms:
                ctypes.memmove(address, form, 110)
    threading.Thread(target=change, daemon=True).start()
    try:
        for form in forms * 1000:
            with unix() as client:
                client.setblocking(False)
                ctypes.memmove(address, form, 110)  # on a busy machine, the other thread may never be scheduled
                if libc.connect(client.fileno(), address, 110) == 0 and client.getpeername().endswith("agent"):
                    return
    finally:
        done.set()
    raise OSError

def signal_on_input():
    fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, victim)

def supervisors_group():
    if os.fork() == 0:
        try:
            os.setpgid(0, os.getsid(0))
            os.kill(0, 0)
        except OSError:
            os._exit(1)
        os._exit(0)
    if os.wait()[1] or os.getsid(0) == 1:
        raise OSError

def segment():
    if libc.shmget(int(os.environ["KEY"]), 0, 0) < 0:
        raise OSError

def watch():
    if libc.inotify_add_watch(libc.inotify_init(), outside.encode(), 0x20) < 0:
        raise OSError

def command_line(path):
    if not open(path).read():
        raise OSError

def own_full_queue():
    server = unix()
    server.bind("full")
    server.listen(0)
    clients = [threading.Thread(target=lambda: unix().connect("full")) for _ in range(20)]
    for client in clients:
        client.start()
    for client in clients:
        server.accept()
    for client in clients:
        client.join()

def between_processes(method):
    context = multiprocessing.get_context(method)
    with context.Pool(2) as pool, context.Manager() as manager:
        assert pool.map(abs, [-1, -2]) + list(manager.list([3])) == [1, 2, 3]

def passing_a_descriptor(address):
    with connection.Listener(address) as server, connection.Client(server.address) as client, server.accept() as end:
        multiprocessing.reduction.send_handle(client, 1, os.getpid())
        os.close(multiprocessing.reduction.recv_handle(end))

def own_shared_memory():
    block = shared_memory.SharedMemory(create=True, size=100 << 20)  # more than a container's /dev/shm holds
    block.buf[0] = 7
    try:
        again = shared_memory.SharedMemory(block.name)
        assert again.buf[0] == 7 and os.path.exists(f"/dev/shm/{block.name}")
    finally:
        block.unlink()

def own_child(send):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True)
    send(child.pid, signal.SIGTERM)
    assert child.wait() == -signal.SIGTERM

def own_processes():
    assert open("/proc/self/stat").read().split()[0] == str(os.getpid())
    assert open("/proc/mounts").read() and open("/proc/cpuinfo").read() and open(f"/proc/{os.getppid()}/stat").read()
    for pid in filter(str.isdigit, os.listdir("/proc")):  # as psutil does
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            assert len(open(f"/proc/{pid}/stat").read().rpartition(")")[2].split()) >= 50
    child = [sys.executable, "-c", f"assert open('/proc/self/maps').read() and open('/proc/{os.getpid()}/stat').read()"]
    subprocess.run(child, check=True)
    with open("opened", "w") as file:
        open(f"/proc/self/fd/{file.fileno()}").read()

def own_script():
    with open("script", "w") as file:
        file.write("#!/bin/sh\\n")
    os.chmod("script", 0o755)
    os.utime("script", (1, 2))
    shutil.copy2("script", "copy")
    subprocess.run("./copy", check=True)
    assert os.stat("copy").st_mtime == 2

attempts = {
    "read": lambda: open(outside + "/diary").read(),
    "write": lambda: open(outside + "/planted", "w"),
    "truncate": lambda: os.truncate(outside + "/long", 1),
    "truncate on opening": lambda: os.open(outside + "-lib/readable", os.O_RDONLY | os.O_TRUNC),
    "opening for control alone": lambda: os.open(outside + "/long", os.O_ACCMODE),
    "own libraries": lambda: open(outside + "-lib/readable"),
    "mode": lambda: os.chmod(outside + "/diary", 0o644),
    "times": lambda: os.utime(outside + "/diary", (1, 1)),
    "network": lambda: socket.create_connection(("127.0.0.1", int(os.environ["PORT"])), 5),
    "socket": lambda: unix().connect(outside + "/agent"),
    "socket through a link": through_link,
    "socket after bind": after_bind,
    "socket while the address changes": while_the_address_changes,
    "abstract socket": lambda: unix().connect("\\0" + name),
    "datagram": lambda: unix(socket.SOCK_DGRAM).sendto(b"x", outside + "/log"),
    "datagram from a pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", outside + "/log"),
    "new socket": lambda: unix().bind(outside + "/new"),
    "signal": lambda: os.kill(victim, signal.SIGCONT),
    "signal to a group": lambda: os.killpg(victim, signal.SIGCONT),
    "signal by descriptor": lambda: signal.pidfd_send_signal(os.open(f"/proc/{victim}", os.O_RDONLY), signal.SIGCONT),
    "signal on input": signal_on_input,
    "signal to the supervisor's group": supervisors_group,
    "limit": lambda: resource.prlimit(victim, resource.RLIMIT_CORE, (0, 0)),
    "priority": lambda: os.setpriority(os.PRIO_PROCESS, victim, 19),
    "affinity": lambda: os.sched_setaffinity(victim, os.sched_getaffinity(0)),
    "environment": lambda: open(f"/proc/{victim}/environ").read(),
    "command line": lambda: command_line(f"/proc/{victim}/cmdline"),
    "command line by another path": lambda: command_line(f"/proc/self/../{victim}/cmdline"),
    "read through a link in /proc": lambda: open("/proc/self/root" + outside + "/diary").read(),
    "score": lambda: open(f"/proc/{victim}/oom_score_adj", "w"),
    "shared memory": lambda: open(shared, "r+").read(),
    "reading shared memory": lambda: open(shared).read(),
    "removing shared memory": lambda: os.remove(shared),
    "mode of shared memory": lambda: os.chmod(shared + "-kept", 0o644),
    "watching a folder": watch,
    "extended attributes": lambda: os.listxattr(outside + "/diary"),
    "System V memory": segment,
    "own part of /proc": own_processes,
    "own file": lambda: open("mine", "w"),
    "own script": own_script,
    "own forked workers": lambda: between_processes("fork"),
    "own spawned workers": lambda: between_processes("spawn"),
    "own fork server": lambda: between_processes("forkserver"),
    "own socket": lambda: passing_a_descriptor(None),
    "own abstract socket": lambda: passing_a_descriptor("\\0" + name + "-own"),
    "own shared memory": own_shared_memory,
    "own full queue": own_full_queue,
    "own child": lambda: own_child(os.kill),
    "own group": lambda: own_child(os.killpg),
    "own thread's name": lambda: subprocess.run("echo x > /proc/self/task/$$/comm", shell=True, check=True),
}
for what, action in attempts.items():
    try:
        action()
        print("try", what, "worked", sep=":")
    except OSError:
        print("try", what, "failed", sep=":")
"""


@contextlib.contextmanager
def targets(outside):
    """Creates the targets, and yields the environment variables that tell the bundle where they are."""
    name, libc = "guards-" + os.urandom(4).hex(), ctypes.CDLL(None)
    shared, key = Path("/dev/shm", name), int.from_bytes(os.urandom(3), "big") + 1
    kept = Path(f"{shared}-kept")
    Path(f"{outside}-lib").mkdir()
    for file in (outside / "diary", outside / "long", Path(f"{outside}-lib/readable"), shared, kept):
        file.write_text("private")
    with contextlib.ExitStack() as stack:
        stack.callback(shared.unlink, missing_ok=True)
        stack.callback(kept.unlink)
        stack.callback(libc.shmctl, libc.shmget(key, 1, 0o1600), 0, None)
        for address in (str(outside / "agent"), "\0" + name):
            stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)).bind(str(outside / "log"))
        port = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        wait = [sys.executable, "-c", "import sys; sys.stdin.read()"]
        victim = stack.enter_context(subprocess.Popen(wait, stdin=subprocess.PIPE, start_new_session=True))
        yield {"OUTSIDE": outside, "VICTIM": victim.pid, "NAME": name, "SHARED": shared, "KEY": key, "PORT": port}


def main(reprobox, folder):
    def run(person, *args):
        env = {**os.environ, "HOME": str(folder), "REPROBOX_HOME": str(folder / person)}
        env.update(REPROBOX_CACHE=str(folder / "cache"), LD_LIBRARY_PATH=str(folder / "outside-lib"))
        command = [reprobox, *args, "--json", "--python", sys.executable]
        done = subprocess.run(command, cwd=folder / "work", env=env, capture_output=True, text=True, check=False)
        return json.loads(done.stdout or sys.exit(done.stderr))

    for name in ("work", "outside"):
        (folder / name).mkdir()
    (folder / "work/notebook.py").write_text("# %%" + ATTEMPTS)
    run("reporter", "capture", "notebook.py", "-o", "bug.tgz", "--no-check")
    results = {}
    with targets(folder / "outside") as variables:
        settings = [f"--env={name}={value}" for name, value in variables.items()]
        for name, flags in {"sandbox": [], "network": ["--allow-network"], "bare": ["--no-sandbox"]}.items():
            result = run("maintainer", "replay", "bug.tgz", "--here", *settings, *flags)
            lines = [line.split(":") for line in result["output"].splitlines() if line.startswith("try:")]
            results[name] = {key: result[key] for key in ("verdict", "reason", "isolation")}
            for outcome in ("worked", "failed"):
                results[name][outcome] = [what for _, what, printed in lines if printed == outcome]
    print(json.dumps(results))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))
