"""The files are valid, agree with each other and with the package, and hold no secret."""

import shlex
import tomllib

import kubernetes_validate
import pytest

from tests.deploy import files
from tests.support import REPOSITORY


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    return files.manifests(tmp_path_factory.mktemp("kubernetes"), "", "")


def test_the_manifests_fit_the_schemas_of_kubernetes(objects):
    assert {kind for kind, _ in objects} >= {"Deployment", "Service", "Ingress", "Secret", "CronJob"}
    for one in objects.values():
        kubernetes_validate.validate(one, "1.30", strict=True)
    misspelt = objects["Service", "graphpalace"] | {"spec": {"selecter": {}}}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, "1.30", strict=True)


def test_requests_lead_from_the_ingress_to_the_port_that_is_served(objects):
    deployment, service = objects["Deployment", "graphpalace"], objects["Service", "graphpalace"]
    [rule], [port] = objects["Ingress", "graphpalace"]["spec"]["rules"], service["spec"]["ports"]
    [server] = files.pod_of(deployment)["containers"]
    assert rule["http"]["paths"][0]["backend"]["service"] == {"name": "graphpalace", "port": {"name": port["name"]}}
    assert service["spec"]["selector"] == deployment["spec"]["template"]["metadata"]["labels"]
    [number] = [one["containerPort"] for one in server["ports"] if one["name"] == port["targetPort"]]
    assert {f"--port={number}", f"--allow-host={rule['host']}"} <= set(server["args"])


def test_no_secret_has_a_default(objects):
    [secret] = [one for (kind, _), one in objects.items() if kind == "Secret"]
    assert not any(secret["data"].values())
    both = {"GRAPHPALACE_TOKEN": "given", "POSTGRES_PASSWORD": "given"}
    for name in both:
        refused = files.compose_config(**both | {name: ""})
        assert refused.returncode and name in refused.stderr


def test_the_image_has_what_the_package_is_built_from_and_is_not_roots(objects):
    settings = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    project, wheel = settings["project"], settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = [project["readme"], *project["license-files"], *wheel["packages"], *wheel["force-include"]]
    copied = {name for line in files.instructions("COPY") for name in shlex.split(line)[:-1]}
    assert {name.split("/")[0] for name in needed} <= copied
    [user] = map(int, files.instructions("USER"))
    pods = [files.pod_of(one) for (kind, _), one in objects.items() if kind in ("Deployment", "CronJob")]
    assert user and {pod["securityContext"]["runAsUser"] for pod in pods} == {user}
    assert {pod["containers"][0]["image"] for pod in pods} == {f"graphpalace:{project['version']}"}
