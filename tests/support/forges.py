"""Stand-ins for GitHub and GitCode on loopback, written from their documented replies.

Pushes go to real git repositories. No workflow is run: a test says what each run's jobs printed.
"""

import base64
import io
import re
import subprocess
import zipfile
from dataclasses import dataclass, field
from urllib.parse import parse_qs, urlsplit

from nacl.public import PrivateKey, SealedBox

TOKEN = "dummy-forge-token-0001"
PAGE = 2


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


@dataclass
class Job:
    name: str = "build"
    log: str = "hello from build\n"
    status: str = "success"
    steps: int = 1


@dataclass
class Repo:
    folder: str
    secrets: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    refs: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    polls: int = 0


class StandIn:
    """`jobs(repo)` gives a run's jobs. `trouble` maps a pattern over "METHOD path" to replies that come first."""

    def __init__(self, serve, folder):
        self.folder, self.repos, self.made = folder, {}, []
        self.jobs = lambda repo: [Job()]
        self.status = self.on_run = None
        self.artifacts, self.trouble, self.silent = {}, {}, False
        self.stored, self.key = {}, PrivateKey.generate()
        self.storage = serve(lambda request: (200, self.stored[urlsplit(request.path).path], {"Content-Type": "*/*"}))
        self.server = serve(self.answer)

    def target(self, **more):
        where = {"url": self.server.url, "owner": "scratch", "disposable": True, "token_env": "FORGE_TOKEN"}
        return {"workflow": {"backend": self.backend, **where, **more}}

    def answer(self, request):
        path, query = urlsplit(request.path).path, {k: v[0] for k, v in parse_qs(urlsplit(request.path).query).items()}
        for pattern, replies in self.trouble.items():
            if replies and re.search(pattern, f"{request.method} {path}"):
                return replies.pop(0)
        if pushed := re.match(r"/scratch/([\w-]+)\.git/", path):
            return self.git(request, self.repos[pushed[1]])
        if not self.is_authorised(request, query):
            return 401, {"message": "Bad credentials"}
        if path == f"{self.api}/user":
            return {"login": "tester"}
        if (request.method, path) == ("POST", f"{self.api}/orgs/scratch/repos"):
            return self.create(request.json["name"])
        found = re.fullmatch(rf"({self.api}|{self.actions})/repos/scratch/([\w-]+)(.*)", path)
        if not found or found[2] not in self.repos or (found[3].startswith("/actions") and found[1] != self.actions):
            return 404, {"message": "Not Found"}
        if (request.method, found[3]) == ("DELETE", ""):
            del self.repos[found[2]]
            return 204, b""
        return self.in_repo(self.repos[found[2]], f"{request.method} {found[3]}", request, query)

    def create(self, name):
        self.repos[name] = repo = Repo(str(self.folder / "scratch" / f"{name}.git"))
        self.made.append(repo)
        subprocess.run(["git", "init", "-q", "--bare", "--template=", repo.folder], check=True)
        return 201, {"name": name}

    def git(self, request, repo):
        if request.headers.get("authorization") != "Basic " + base64.b64encode(f"tester:{TOKEN}".encode()).decode():
            return 401, b""
        address = urlsplit(request.path)
        env = {"GIT_PROJECT_ROOT": str(self.folder), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "tester"}
        env |= {"PATH_INFO": address.path, "QUERY_STRING": address.query, "REQUEST_METHOD": request.method}
        env |= {"CONTENT_TYPE": request.headers.get("content-type", "")}
        served = subprocess.run(["git", "http-backend"], env=env, input=request.body, capture_output=True).stdout
        head, _, body = served.partition(b"\r\n\r\n")
        if address.path.endswith("git-receive-pack"):
            for commit, ref in map(str.split, self.ask_git(repo, "show-ref").splitlines()):
                if repo.refs.get(ref) != commit:
                    repo.refs[ref] = commit
                    self.start(repo, "tag" if "/tags/" in ref else "push", commit)
        return 200, body, {"Content-Type": re.search(rb"Content-Type: (.*)", head)[1].decode().strip()}

    def ask_git(self, repo, *words):
        return subprocess.run(["git", "-C", repo.folder, *words], capture_output=True, text=True).stdout

    def start(self, repo, trigger, commit):
        """Like a workflow that listens to every event, beside two others that always fail."""
        if self.silent:
            return
        for file in ("other.yml", "fairtrial.yml", "third.yml"):
            jobs = self.jobs(repo) if file == "fairtrial.yml" else [Job("other", "not ours\n", "failure")]
            jobs = [Job(job.name, job.log.replace("TRIGGER", trigger), job.status, job.steps) for job in jobs]
            status = (file == "fairtrial.yml" and self.status) or max((j.status for j in jobs), key="failure".__eq__)
            run = {"id": len(repo.runs) + 1, "file": file, "trigger": trigger, "commit": commit}
            repo.runs.append(run | {"jobs": jobs, "status": status})
        if self.on_run:
            self.on_run(repo, commit)

    def in_repo(self, repo, route, request, query):
        if route == "POST /pulls":
            self.start(repo, "pull_request", repo.refs[f"refs/heads/{request.json['head']}"])
            return 201, {"number": 7}
        if route == f"POST /{self.comments}/7/comments":
            self.start(repo, "comment", repo.refs["refs/heads/main"])
            return 201, {"id": 1}
        if route == "GET /actions/runs":
            repo.polls += query["page"] == "1"
            listed = [self.run_json(run, "running" if repo.polls == 1 else run["status"]) for run in repo.runs]
            return self.page("workflow_runs", listed[::-1], query)
        if found := re.fullmatch(r"GET /actions/runs/(\d+)/artifacts", route):
            return self.page("artifacts", [{"id": i, "name": name} for i, name in enumerate(self.artifacts, 1)], query)
        if found := re.fullmatch(r"GET /actions/artifacts/(\d+)/zip", route):
            return self.hand_over(zipped(list(self.artifacts.values())[int(found[1]) - 1]))
        return self.own_route(repo, route, request, query) or (404, {"message": "Not Found"})

    def page(self, key, items, query):
        start = (int(query.get("page", 1)) - 1) * PAGE
        return {"total_count": len(items), key: items[start : start + PAGE]}

    def hand_over(self, data):
        self.stored[path := f"/blob/{id(data)}"] = data
        return 302, b"", {"Location": f"{self.storage.url}{path}?signature=made-up"}


class GitHub(StandIn):
    backend, api, actions, comments = "github", "/api/v3", "/api/v3", "issues"
    ended = "05:00:04"

    def is_authorised(self, request, query):
        return request.headers.get("authorization") == f"Bearer {TOKEN}"

    def state(self, status):
        if status in ("queued", "running"):
            return {"status": status.replace("running", "in_progress"), "conclusion": None}
        times = {"started_at": "2027-01-02T05:00:00Z", "completed_at": f"2027-01-02T{self.ended}Z"}
        return {"status": "completed", "conclusion": status, **times}

    def run_json(self, run, status):
        events = {"tag": "push", "comment": "issue_comment", "dispatch": "workflow_dispatch"}
        named = {"id": run["id"], "path": f".github/workflows/{run['file']}", "head_sha": run["commit"]}
        return named | {"event": events.get(run["trigger"], run["trigger"])} | self.state(status)

    def own_route(self, repo, route, request, query):
        if route == "GET /actions/secrets/public-key":
            return {"key_id": "42", "key": base64.b64encode(bytes(self.key.public_key)).decode()}
        if route.startswith("PUT /actions/secrets/") and request.json["key_id"] == "42":
            sealed = base64.b64decode(request.json["encrypted_value"])
            repo.secrets[route.rpartition("/")[2]] = SealedBox(self.key).decrypt(sealed).decode()
            return 201, {}
        if route == "POST /actions/variables":
            repo.variables[request.json["name"]] = request.json["value"]
            return 201, {}
        if route == "POST /actions/workflows/fairtrial.yml/dispatches":
            self.start(repo, "dispatch", repo.refs[f"refs/heads/{request.json['ref']}"])
            return 204, b""
        if found := re.fullmatch(r"GET /actions/runs/(\d+)/jobs", route):
            jobs = [
                {"id": int(found[1]) * 100 + i, "name": job.name, **self.state(job.status)}
                | {"steps": [{"name": "Work", "number": 1, **self.state(job.status)}] * job.steps}
                for i, job in enumerate(repo.runs[int(found[1]) - 1]["jobs"])
            ]
            return self.page("jobs", jobs, query)
        if found := re.fullmatch(r"GET /actions/jobs/(\d+)/logs", route):
            run, job = divmod(int(found[1]), 100)
            lines = repo.runs[run - 1]["jobs"][job].log.splitlines()
            return self.hand_over("".join(f"2027-01-02T05:00:01.1234567Z {x}\r\n" for x in lines).encode("utf-8-sig"))
        return None


class GitCode(StandIn):
    backend, api, actions, comments = "gitcode", "/api/v5", "/api/v8", "pulls"

    def is_authorised(self, request, query):
        return query.get("access_token") == TOKEN

    def state(self, status):
        words = {"success": "COMPLETED", "failure": "FAILED", "cancelled": "CANCELED", "skipped": "IGNORED"}
        return {"status": words.get(status, "RUNNING"), "start_time": 1_798_866_000_000, "end_time": 1_798_866_004_000}

    def run_json(self, run, status):
        event = {"push": "Push", "tag": "CreateTag", "pull_request": "MR", "comment": "Note"}[run["trigger"]]
        named = {"workflow_run_id": str(run["id"]), "file_path": f".gitcode/workflows/{run['file']}", "event": event}
        merged = {"head_sha": "f" * 40, "pull_request_id": "7"}
        return named | (merged if event in ("MR", "Note") else {"head_sha": run["commit"]}) | self.state(status)

    def own_route(self, repo, route, request, query):
        if not (found := re.fullmatch(r"GET /actions/runs/(\d+)(/jobs)?(?:/job(\d+)/download_log)?", route)):
            return None
        jobs = repo.runs[int(found[1]) - 1]["jobs"]
        if found[3]:
            first, _, rest = jobs[int(found[3])].log.partition("\n")
            return self.hand_over(zipped({"10_last.log": zipped({"long.log": rest}), "2_first.log": first}))
        listed = [
            {"id": f"job{i}", "name": job.name, "steps": [{"name": "Work", **self.state(job.status)}] * job.steps}
            | self.state(job.status)
            for i, job in enumerate(jobs)
        ]
        unreliable = [job | {"id": f"stale-{job['id']}"} for job in listed]
        return self.page("jobs", unreliable, query) if found[2] else {"stages": [{"jobs": listed}]}
