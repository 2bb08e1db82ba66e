"""What the files in deploy/ come to, as Compose and kubectl read them. Neither needs an engine or a cluster."""

import json
import os
import shlex
import shutil
import subprocess
from typing import NamedTuple

import pytest
import yaml

from tests.support import REPOSITORY

DEPLOY = REPOSITORY / "deploy"


class Container(NamedTuple):
    command: list[str]
    variables: dict[str, str]


def run(program, *arguments, **variables):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("REQUIRE_DEPLOY_TOOLS") else pytest.skip)("needs docker-compose and kubectl")
    variables = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run([program, *arguments], env=variables, capture_output=True, text=True, check=False)


def compose_config(**variables):
    file = ["--file", DEPLOY / "compose.yaml", "--env-file", os.devnull]
    return run("docker-compose", *file, "config", "--format", "json", **variables)


def compose_services(token, password):
    done = compose_config(GRAPHPALACE_TOKEN=token, POSTGRES_PASSWORD=password)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def manifests(folder, token, password):
    """Each object by its kind and name."""
    shutil.copytree(DEPLOY / "kubernetes", folder, dirs_exist_ok=True)
    blank = (folder / "secret.env.example").read_text()
    (folder / "secret.env").write_text(blank.replace("TOKEN=", f"TOKEN={token}").replace("WORD=", f"WORD={password}"))
    done = run("kubectl", "kustomize", folder)
    assert (done.returncode, done.stderr) == (0, "")
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(done.stdout)}


def pod_of(workload):
    spec = workload["spec"]
    return spec.get("jobTemplate", workload)["spec"]["template"]["spec"]


def instructions(name):
    """What follows each such instruction in the Dockerfile."""
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [line.removeprefix(name).strip() for line in lines if line.startswith(f"{name} ")]


def in_image(arguments, variables):
    own = dict(word.split("=", 1) for line in instructions("ENV") for word in shlex.split(line))
    return Container(json.loads(*instructions("ENTRYPOINT")) + arguments, own | variables)
