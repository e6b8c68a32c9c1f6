"""A real Gitea and a real registry, on loopback."""

import base64
import contextlib
import json
import os
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from machines import program, serving
from support import free_port, listening, until

NOBODY = 65534
PASSWORD = "only-for-tests-1"


class Gitea:
    def __init__(self, url, tokens):
        self.url, self.tokens = url, tokens

    def api(self, user, path, body=None, method=None):
        headers = {"Authorization": f"token {self.tokens[user]}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        with urllib.request.urlopen(request) as answer:
            return json.loads(answer.read() or "null")

    def render(self, markdown):
        body = json.dumps({"text": markdown, "mode": "comment", "context": "/maintainer/hostile"}).encode()
        headers = {"Authorization": f"token {self.tokens['maintainer']}", "Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(f"{self.url}/api/v1/markdown", body, headers)) as answer:
            return answer.read().decode()

    def project(self, name, private=False):
        """Make a repository of the maintainer's, which the reporter can only read, with one issue."""
        self.api("maintainer", "/user/repos", {"name": name, "private": private})
        self.api("maintainer", f"/repos/maintainer/{name}/collaborators/reporter", {"permission": "read"}, "PUT")
        self.api("maintainer", f"/repos/maintainer/{name}/issues", {"title": "It fails"})
        return f"{self.url}/maintainer/{name}"

    def as_user(self, user):
        return {"GITEA_TOKEN": self.tokens[user], "GITEA_URL": self.url}

    def docker_config(self, folder, user):
        login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        (folder / "config.json").write_text(json.dumps({"auths": {self.url.partition("//")[2]: {"auth": login}}}))
        return {"DOCKER_CONFIG": str(folder)}


@contextlib.contextmanager
def gitea():
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        (folder / "app.ini").write_text(f"""
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
""")
        # Gitea refuses to run as root.
        options = {"env": {"HOME": name, "PATH": "/usr/bin:/bin", "USER": "nobody"}, "cwd": name}
        if os.getuid() == 0:
            options.update(user=NOBODY, group=NOBODY)
            for path in (folder, folder / "app.ini"):
                os.chown(path, NOBODY, NOBODY)
        command = [os.path.realpath(program("gitea")), "--config", folder / "app.ini", "--work-path", folder]
        subprocess.run([*command, "migrate"], capture_output=True, check=True, **options)
        tokens = {}
        for user in ("maintainer", "reporter"):
            create = [
                "admin",
                "user",
                "create",
                "--username",
                user,
                "--password",
                PASSWORD,
                "--email",
                f"{user}@example.org",
            ]
            subprocess.run(
                [*command, *create, "--must-change-password=false"], capture_output=True, check=True, **options
            )
            token = ["admin", "user", "generate-access-token", "--username", user, "--raw"]
            tokens[user] = subprocess.check_output([*command, *token], text=True, **options).split()[-1]
        with serving([*command, "web"], **options):
            until(lambda: listening(port), "Gitea listens")
            yield Gitea(f"http://127.0.0.1:{port}", tokens)


@contextlib.contextmanager
def registry(folder):
    """Yields the address of Distribution's registry, which has no referrers API."""
    port = free_port()
    config = f"version: 0.1\nstorage:\n  filesystem:\n    rootdirectory: {folder}\nhttp:\n  addr: 127.0.0.1:{port}\n"
    (folder / "config.yml").write_text(config)
    with serving([program("docker-registry"), "serve", folder / "config.yml"]):
        until(lambda: listening(port), "the registry listens")
        yield f"127.0.0.1:{port}"
