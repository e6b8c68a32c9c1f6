"""Mock GitHub, GitLab and Jira servers. They reject the requests that those services are documented to reject."""

import base64
import email
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "token-of-the-test"


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.answer = status, {"message": message}, headers or {}


def require(condition, status, message):
    if not condition:
        raise Refusal(status, message)


class Server:
    """Routes are methods whose docstring is `VERB PATTERN`. Any other request fails the test."""

    def __init__(self):
        self.requests, self.unexpected, self.faults = [], [], []
        self.files = {}

    def __enter__(self):
        server = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                address = urlsplit(self.path)
                self.query, self.route = dict(parse_qsl(address.query)), address.path
                self.data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                server.requests.append(self)
                try:
                    status, body, headers = server.answer(self)
                except Refusal as refusal:
                    status, body, headers = refusal.answer
                data = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(data), **server.headers, **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_POST = do_PUT = do_PATCH = handle_any

            def log_message(self, *args):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._http.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        return self

    def __exit__(self, *error):
        self._http.shutdown()
        self._http.server_close()
        assert not self.unexpected

    headers = {}  # noqa: RUF012

    def answer(self, request):
        # A fault is the status for the next post of a text, and whether that post is saved anyway.
        fault = self.faults.pop(0) if self.faults and request.command == "POST" and request.data[:1] == b"{" else None
        if fault and not fault[1]:
            raise Refusal(fault[0], "API rate limit exceeded" if fault[0] in (403, 429) else "oops", {"Retry-After": 0})
        for method in (getattr(self, name) for name in dir(self) if name.startswith("on_")):
            found = re.fullmatch(method.__doc__, f"{request.command} {request.route}")
            if found:
                answer = method(request, *found.groups())
                require(not fault, fault and fault[0], "oops")
                return answer if isinstance(answer, tuple) else (201 if request.command == "POST" else 200, answer, {})
        self.unexpected.append(f"{request.command} {request.path}")
        raise Refusal(404, "Not Found")

    def on_stored(self, request, name):
        "GET /stored/(.+)"
        return self.files[name]


class Tracker(Server):
    """One project. posts[N] holds issue N's text and then its comments'."""

    def __init__(self):
        super().__init__()
        self.posts = {1: ["It fails."]}
        # The numbers of the issues that have the label `reprobox`.
        self.labelled = set()

    def written(self, request, field, too_long):
        require(request.headers.get("Authorization") == self.authorization, 401, "401 Unauthorized")
        require(request.headers["Content-Type"].startswith("application/json"), 415, "not JSON")
        body = json.loads(request.data)
        text = body.get("fields", body)[field]
        require(len(text) <= self.limit, too_long, "is too long")
        return text

    def uploaded(self, request):
        require(request.headers.get("Authorization") == self.authorization, 401, "401 Unauthorized")
        form = email.message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + request.data)
        (part,) = form.get_payload()
        require(part.get_param("name", header="Content-Disposition") == "file", 400, "file is missing")
        self.files[part.get_filename()] = part.get_payload(decode=True)
        return part.get_filename()

    def page(self, request, items):
        size, number = min(100, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
        query = urlencode({**request.query, "page": number + 1})
        link = {"Link": f'<{self.url}{request.route}?{query}>; rel="next"'}
        return 200, items[size * (number - 1) : size * number], link if size * number < len(items) else {}

    def open(self, text):
        self.posts[len(self.posts) + 1] = [text]
        return len(self.posts)

    def add(self, issue, text):
        self.posts[int(issue)].append(text)
        return self.post(int(issue), len(self.posts[int(issue)]) - 1)

    def comments(self, issue):
        return [self.post(int(issue), at) for at in range(1, len(self.posts[int(issue)]))]

    def issues(self, labelled=False):
        return [self.post(issue, 0) for issue in reversed(self.posts) if issue in self.labelled or not labelled]


def moment(at):
    return f"2026-01-01T{at // 60:02}:{at % 60:02}:00"


class GitHub(Tracker):
    limit, authorization, headers = 65_536, f"Bearer {TOKEN}", {"X-GitHub-Enterprise-Version": "3.15"}
    env = property(lambda self: {"GH_ENTERPRISE_TOKEN": TOKEN, "GH_HOST": self.url})
    project = property(lambda self: f"{self.url}/owner/thing")
    issue = property(lambda self: f"{self.project}/issues/1")
    keys = ()

    def post(self, issue, at):
        address = f"{self.project}/issues/{issue}" + f"#issuecomment-{at}" * bool(at)
        about = {"number": issue, "html_url": address, "user": {"login": "someone"}, "created_at": moment(at) + "Z"}
        labels = [{"name": "reprobox"}] * (issue in self.labelled)
        return {**about, "id": at, "body": self.posts[issue][at], "labels": labels}

    def on_meta(self, request):
        "GET /api/v3/(?:meta|user)"
        return {"login": "someone"}

    def on_issues(self, request):
        "GET /api/v3/repos/owner/thing/issues"
        return self.page(request, self.issues(request.query.get("labels") == "reprobox"))

    def on_issue(self, request, issue):
        r"GET /api/v3/repos/owner/thing/issues/(\d+)"
        require(int(issue) in self.posts, 404, "Not Found")
        return self.post(int(issue), 0)

    def on_comments(self, request, issue):
        r"GET /api/v3/repos/owner/thing/issues/(\d+)/comments"
        return self.page(request, self.comments(issue))

    def on_comment(self, request, issue):
        r"POST /api/v3/repos/owner/thing/issues/(\d+)/comments"
        return self.add(issue, self.written(request, "body", 422))

    def on_open(self, request):
        "POST /api/v3/repos/owner/thing/issues"
        require(0 < len(json.loads(request.data)["title"]) <= 256, 422, "Validation Failed")
        return self.post(self.open(self.written(request, "body", 422)), 0)

    def on_edit(self, request, issue):
        r"PATCH /api/v3/repos/owner/thing/issues/(\d+)"
        self.posts[int(issue)][0] = self.written(request, "body", 422)
        return self.post(int(issue), 0)

    def on_edit_comment(self, request, at):
        r"PATCH /api/v3/repos/owner/thing/issues/comments/(\d+)"
        self.posts[1][int(at)] = self.written(request, "body", 422)
        return 200, self.post(1, int(at)), {}

    def on_attachment(self, request, name):
        "GET /user-attachments/files/1/(.+)"
        return 302, b"", {"Location": f"{self.url}/stored/{name}"}

    def on_keys(self, request, kind):
        "GET /api/v3/users/someone/(keys|ssh_signing_keys)"
        return [{"key": key} for key in self.keys if kind == "ssh_signing_keys"]


class GitLab(Tracker):
    limit, authorization = 1_000_000, f"Bearer {TOKEN}"
    env = property(lambda self: {"GITLAB_TOKEN": TOKEN, "GITLAB_HOST": self.url})
    project = property(lambda self: f"{self.url}/group/inner/thing")
    issue = property(lambda self: f"{self.project}/-/work_items/1")

    def post(self, issue, at):
        text = self.posts[issue][at]
        about = {
            "id": at,
            "iid": issue,
            "project_id": 5,
            "author": {"username": "someone"},
            "created_at": moment(at) + "Z",
        }
        return {**about, "body" if at else "description": text}

    def written(self, request, field, too_long=400):
        text = super().written(request, field, too_long)
        require(not re.search(r"(?m)^/\w", text), 400, "a quick action would have run")
        return text

    def on_version(self, request, under):
        r"GET (.*)/api/v(?:4/version|1/version|3/meta)"
        raise Refusal(*((401, "401 Unauthorized") if request.route == "/api/v4/version" else (404, "Not Found")))

    def on_issues(self, request):
        "GET /api/v4/projects/group%2Finner%2Fthing/issues"
        return self.page(request, self.issues(request.query.get("labels") == "reprobox"))

    def on_issue(self, request, issue):
        r"GET /api/v4/projects/group%2Finner%2Fthing/issues/(\d+)"
        require(int(issue) in self.posts, 404, "404 Not found")
        return self.post(int(issue), 0)

    def on_notes(self, request, issue):
        r"GET /api/v4/projects/group%2Finner%2Fthing/issues/(\d+)/notes"
        require(request.headers.get("Authorization") == self.authorization, 401, "401 Unauthorized")
        return self.page(request, self.comments(issue))

    def on_public_notes(self, request):
        "POST /api/graphql"
        notes = self.comments(json.loads(request.data)["variables"]["issue"])
        nodes = [{**note, "id": f"gid://gitlab/Note/{note['id']}", "createdAt": note["created_at"]} for note in notes]
        return 200, {"data": {"project": {"issue": {"notes": {"nodes": nodes, "pageInfo": {}}}}}}, {}

    def on_note(self, request, issue):
        r"POST /api/v4/projects/group%2Finner%2Fthing/issues/(\d+)/notes"
        return self.add(issue, self.written(request, "body"))

    def on_open(self, request):
        "POST /api/v4/projects/group%2Finner%2Fthing/issues"
        return self.post(self.open(self.written(request, "description")), 0)

    def on_edit(self, request, issue):
        r"PUT /api/v4/projects/group%2Finner%2Fthing/issues/(\d+)"
        self.posts[int(issue)][0] = self.written(request, "description")
        return self.post(int(issue), 0)

    def on_user(self, request):
        "GET /api/v4/user"
        return {"username": "someone"}

    def on_edit_note(self, request, issue, at):
        r"PUT /api/v4/projects/group%2Finner%2Fthing/issues/(\d+)/notes/(\d+)"
        self.posts[int(issue)][int(at)] = self.written(request, "body")
        return self.post(int(issue), int(at))

    def on_upload(self, request):
        "POST /api/v4/projects/group%2Finner%2Fthing/uploads"
        return {"url": f"/uploads/{'a' * 32}/{self.uploaded(request)}"}

    def on_download(self, request, name):
        "GET /(?:api/v4/projects/group%2Finner%2Fthing|-/project/5)/uploads/a{32}/(.+)"
        return self.files[name]


class JiraCloud(Tracker):
    limit, search = 32_767, "search/jql"
    authorization = "Basic " + base64.b64encode(f"someone@example.org:{TOKEN}".encode()).decode()
    env = property(lambda self: {"JIRA_API_TOKEN": TOKEN, "JIRA_URL": self.url, "JIRA_EMAIL": "someone@example.org"})
    project = property(lambda self: f"{self.url}/jira/browse/THING")
    issue = property(lambda self: f"{self.project}-1")
    storage = None

    def attachment(self, name):
        content = f"{self.url}/jira/rest/api/2/attachment/content/{name}"
        return {
            "filename": name,
            "size": len(self.files[name]),
            "content": content,
            "created": moment(999) + ".000+0000",
        }

    def post(self, issue, at):
        text, created = self.posts[issue][at], moment(at) + ".000+0000"
        fields = {"description": text, "created": created, "attachment": list(map(self.attachment, self.files))}
        comment = {"id": str(at), "body": text, "created": created, "author": {"accountId": "5b1"}}
        return comment if at else {"key": f"THING-{issue}", "fields": fields}

    def on_myself(self, request):
        "GET /jira/rest/api/2/myself"
        return {"accountId": "5b1"}

    def on_edit_comment(self, request, issue, at):
        r"PUT /jira/rest/api/2/issue/THING-(\d+)/comment/(\d+)"
        self.posts[int(issue)][int(at)] = self.written(request, "body", 400)
        return self.post(int(issue), int(at))

    def on_settings(self, request):
        "GET /jira/rest/api/2/attachment/meta"
        return {"enabled": True, "uploadLimit": 10 << 20}

    def on_project(self, request):
        "GET /jira/rest/api/2/project/THING"
        return {"issueTypes": [{"id": "1", "name": "Task"}, {"id": "2", "name": "Bug"}]}

    def on_search(self, request, route):
        "GET /jira/rest/api/2/(search|search/jql)"
        require(route == self.search, 404, "no such route")
        issues = self.issues('labels = "reprobox"' in request.query["jql"])
        start = int(request.query.get("startAt" if route == "search" else "nextPageToken", 0))
        more = {"nextPageToken": str(start + 50)} if start + 50 < len(issues) else {}
        return {"issues": issues[start : start + 50], **({"total": len(issues)} if route == "search" else more)}

    def on_issue(self, request, issue):
        r"GET /jira/rest/api/2/issue/THING-(\d+)"
        require(int(issue) in self.posts, 404, "Issue does not exist")
        return self.post(int(issue), 0)

    def on_comments(self, request, issue):
        r"GET /jira/rest/api/2/issue/THING-(\d+)/comment"
        comments, start = self.comments(issue), int(request.query["startAt"])
        return {"total": len(comments), "comments": comments[start : start + 50]}

    def on_comment(self, request, issue):
        r"POST /jira/rest/api/2/issue/THING-(\d+)/comment"
        return self.add(issue, self.written(request, "body", 400))

    def on_open(self, request):
        "POST /jira/rest/api/2/issue"
        fields = json.loads(request.data)["fields"]
        require(fields["issuetype"] == {"id": "2"} and len(fields["summary"]) <= 255, 400, "bad fields")
        return {"key": f"THING-{self.open(self.written(request, 'description', 400))}"}

    def on_edit(self, request, issue):
        r"PUT /jira/rest/api/2/issue/THING-(\d+)"
        self.posts[int(issue)][0] = self.written(request, "description", 400)
        return 204, b"", {}

    def on_upload(self, request):
        r"POST /jira/rest/api/2/issue/THING-\d+/attachments"
        require(request.headers.get("X-Atlassian-Token") == "no-check", 403, "XSRF check failed")
        return 200, [self.attachment(self.uploaded(request))], {}

    def on_download(self, request, name):
        "GET /jira/rest/api/2/attachment/content/(.+)"
        if self.storage is None:
            return self.files[name]
        self.storage.files = self.files
        return 303, b"", {"Location": f"{self.storage.url}/stored/{name}"}


class JiraDataCenter(JiraCloud):
    authorization, search = f"Bearer {TOKEN}", "search"
    env = property(lambda self: {"JIRA_API_TOKEN": TOKEN, "JIRA_URL": self.url})
