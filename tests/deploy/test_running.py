"""The files' own commands and variables, run as processes. Only addresses and folders are this machine's."""

import base64
import json
import os
import re
import secrets
import shlex
import socket
import subprocess
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from threading import Event
from urllib.parse import urlsplit

import httpx2
import pytest
from huggingface_hub.constants import HF_HOME

from graphpalace import Message, Palace
from tests.deploy import files
from tests.server.support import API

TOKEN = secrets.token_urlsafe()
NOTE = {"wing": "ship", "room": "hold"}


class Host:
    """Stands in for the container engine."""

    def __init__(self, folder, database, stack):
        self._folder, self._stack = folder, stack
        self._database = re.sub(r":[^:@/]*@", "@", database)  # the password must come from the files' variables

    def start(self, container):
        variables = container.variables | {
            "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
            "HF_HOME": HF_HOME,
            "NUMBA_CACHE_DIR": str(self._folder / "numba"),
        }
        if variables["GRAPHPALACE_PATH"].startswith("postgresql://"):
            variables["GRAPHPALACE_PATH"] = self._database
        here = {"--host=0.0.0.0": "--host=127.0.0.1", "--port=8000": "--port=0"}
        process = subprocess.Popen(
            [here.get(word, word) for word in container.command],
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def run(self, container):
        process = self.start(container)
        return "".join(process.communicate(timeout=300)), process.returncode

    def client(self, server, name):
        """It calls the server by the name that it has in the files."""
        line = server.stderr.readline()
        address = re.search(r"http://127\.0\.0\.1:\d+", line)
        assert address, line
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": name}
        return self._stack.enter_context(
            httpx2.Client(base_url=address[0], headers=headers, timeout=180, trust_env=False)
        )


class Cluster:
    def __init__(self, folder, password):
        self._folder, self.objects = folder, files.manifests(folder, TOKEN, password)

    def spec(self, kind, name):
        return files.pod_of(self.objects[kind, name])["containers"][0]

    def container(self, kind, name):
        spec, variables = self.spec(kind, name), {}
        for source in spec["envFrom"]:
            if "secretRef" in source:
                data = self.objects["Secret", source["secretRef"]["name"]]["data"]
                variables |= {name: base64.b64decode(value).decode() for name, value in data.items()}
            else:
                variables |= self.objects["ConfigMap", source["configMapRef"]["name"]]["data"]
        [mount] = [one["mountPath"] for one in spec["volumeMounts"] if one["name"] == "settings"]
        variables["GRAPHPALACE_CONFIG"] = variables["GRAPHPALACE_CONFIG"].replace(mount, str(self._folder))
        return files.in_image(spec["args"], variables)


@pytest.fixture
def host(tmp_path, postgres_url):
    with ExitStack() as stack:
        yield Host(tmp_path, postgres_url, stack)


@pytest.fixture
def password(postgres_url):
    return urlsplit(postgres_url).password or "unused"


@pytest.fixture
def cluster(tmp_path, password):
    return Cluster(tmp_path / "kubernetes", password)


def test_two_servers_share_a_database_and_one_is_killed(host, cluster, password, tmp_path):
    [fetch] = [line for line in files.instructions("RUN") if line.startswith("graphpalace ")]
    build = files.Container(shlex.split(fetch.replace("/tmp", tmp_path.as_posix())), {"GRAPHPALACE_PATH": ""})
    assert host.run(build)[1] == 0
    service = files.compose_services(TOKEN, password)["server"]
    doomed = host.start(files.in_image(service["command"], service["environment"]))
    survivor = host.start(cluster.container("Deployment", "graphpalace"))
    first, second = host.client(doomed, "server:8000"), host.client(survivor, "memory.example.com")

    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        path = cluster.spec("Deployment", "graphpalace")[probe]["httpGet"]["path"]
        assert httpx2.get(second.base_url.join(path), trust_env=False, timeout=180).status_code == 200
    check = json.loads(
        files.instructions("HEALTHCHECK")[0].partition("CMD")[2].replace("8000", str(first.base_url.port))
    )
    assert host.run(files.in_image([], {})._replace(command=check)) == ("", 0)

    acknowledged, has_some = [], Event()

    def write():
        with suppress(httpx2.TransportError):
            for number in range(10_000):
                reply = first.post(f"{API}/drawers", json=NOTE | {"content": f"Crate {number} is aboard"})
                acknowledged.append(reply.raise_for_status().json()["drawer_id"])
                if number == 5:
                    has_some.set()

    first.post(f"{API}/drawers", json=NOTE | {"content": "The harbour office opens at nine"}).raise_for_status()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        writing.add_done_callback(lambda _: has_some.set())
        has_some.wait()
        doomed.kill()
        writing.result()
    assert len(acknowledged) > 5
    assert {second.get(f"{API}/drawers/{id}").status_code for id in acknowledged} == {200}
    found = second.post(f"{API}/search", json={"query": "When does the office open?"}).json()["results"]
    assert found[0]["content"] == "The harbour office opens at nine"

    # A write that is under way at SIGTERM is answered.
    body = json.dumps(NOTE | {"content": "The last crate"}).encode()
    head = f"POST {API}/drawers HTTP/1.1\r\nHost: graphpalace\r\nAuthorization: Bearer {TOKEN}\r\n"
    with (
        socket.create_connection(("127.0.0.1", second.base_url.port), timeout=180) as late,
        late.makefile("rb") as reply,
    ):
        late.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert b" 100 " in reply.readline()
        survivor.terminate()
        late.sendall(body)
        assert b'"success": true' in reply.read()
    assert survivor.wait(180) == 0


def test_the_jobs_go_through_every_tenant(host, cluster, postgres_url, tmp_path):
    with Palace(postgres_url, config={"embedding": {"wait_seconds": 300}}) as palace:
        tenants = [palace.for_tenant(name) for name in ("ana", "ben")]
        for tenant in tenants:
            tenant.add_messages([Message("assistant", "Your locker is 114", at="2001-01-15")])
            for city in ("Oslo", "Rome"):
                tenant.facts.add("Eve", "lives_in", city, exclusive=True)
        output, code = host.run(cluster.container("CronJob", "graphpalace-dream"))
        assert code == 0 and "ben: 1 new proposal" in output
        assert [len(tenant.swarm.proposals()) for tenant in tenants] == [1, 1]

        retention = cluster.container("CronJob", "graphpalace-retention")
        assert host.run(retention)[1] == 2  # no period is chosen for the user
        settings = tmp_path / "kubernetes" / "graphpalace.toml"
        settings.write_text(settings.read_text().replace("# message_days", "message_days"))
        assert host.run(retention)[1] == 0
        assert [tenant.count() for tenant in tenants] == [0, 0]
