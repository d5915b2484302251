"""The container files, without an engine: their commands run here as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from braid.settings import Settings
from tests.servers import ADMIN_KEY, Command, Server

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word:#?", "BRAID_ADMIN_KEY": ADMIN_KEY}
# The instructions of the Dockerfile's last stage.
IMAGE = dict(
    line.split(maxsplit=1)
    for line in (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    if line[:1].isupper()
)
ENVIRONMENT = dict(pair.split("=") for pair in IMAGE["ENV"].split())


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    """Runs `config` with no other variables than those given, away from any .env file."""
    for client in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(client[0]) and not subprocess.call([*client, "version"]):
            break
    else:
        pytest.skip("there is no compose client")
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    usual = {name: os.environ[name] for name in ("PATH", "HOME")}
    return lambda env: subprocess.run(
        [*client, "config"], cwd=folder, env=usual | env, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def services(compose):
    done = compose(SECRETS)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(compose, missing):
    done = compose({name: value for name, value in SECRETS.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_the_password_reaches_the_database_and_its_clients_unchanged(services):
    passwords = {services[name]["environment"]["PGPASSWORD"] for name in ("service", "trainer")}
    passwords.add(services["database"]["environment"]["POSTGRES_PASSWORD"])
    assert passwords == {SECRETS["POSTGRES_PASSWORD"]}


def test_every_setting_reaches_the_containers_and_only_the_service_gets_the_keys(compose):
    fixed = {"database_url", "cache_dir"}
    given = {f"BRAID_{name.upper()}": "given" for name in Settings.model_fields.keys() - fixed}
    services = yaml.safe_load(compose(SECRETS | given).stdout)["services"]

    def dropped(service):
        return {name for name in given if services[service]["environment"].get(name) != "given"}

    assert dropped("service") == set(), "add it to docker-compose.yml"
    assert dropped("trainer") == {"BRAID_ADMIN_KEY", "BRAID_API_KEY"}


def test_the_image_is_not_root_and_keeps_its_caches_on_its_volume():
    assert int(IMAGE["USER"]) > 0
    for cache in ("NUMBA_CACHE_DIR", "BRAID_CACHE_DIR"):
        assert Path(ENVIRONMENT[cache]).is_relative_to(IMAGE["VOLUME"])


def test_the_build_context_has_all_that_the_wheel_needs():
    kept = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    packages = {marker.parts[-3] for marker in ROOT.glob("*/*/py.typed")}
    assert kept == packages | {"examples", "pyproject.toml", "README.md", "constraints.txt"}


def test_kernels_are_cached_where_the_image_says_and_not_beside_their_source(tmp_path):
    code = (
        "import gc, numba, braid.lists.recommender;"
        "kind = numba.core.registry.CPUDispatcher;"
        "own = (k for k in gc.get_objects() if type(k) is kind and k.__module__[:5] == 'braid');"
        "own = (k for k in own if not k.targetoptions.get('forceinline'));"
        "print(*{kernel.stats.cache_path for kernel in own}, sep='\\n')"
    )
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    folders = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
    assert {Path(folder).parent for folder in folders} == {tmp_path}


@contextmanager
def started(kind, service, database_url):
    """A service's command and settings, on the tests' database and on loopback."""
    words = [word.replace("0.0.0.0", "127.0.0.1") for word in service["command"]]
    settings = {name: value or "" for name, value in service["environment"].items()}
    del settings["PGPASSWORD"], settings["BRAID_DATABASE_URL"]
    settings.setdefault("BRAID_RETRAIN_EVERY", "")
    if kind is Server:
        assert words.pop(0) == "serve"
    with kind(database_url, *words, **settings) as process:
        yield process


def test_the_service_and_the_trainer_work_together_on_an_empty_database(
    services, empty_postgres_url
):
    with (
        started(Server, services["service"], empty_postgres_url) as server,
        started(Command, services["trainer"], empty_postgres_url),
    ):
        server.wait_until_ready()
        _, *check = json.loads(IMAGE["HEALTHCHECK"].split("CMD")[1])
        check = [word.replace("http://127.0.0.1:8000", server.url) for word in check]
        assert subprocess.call([sys.executable, *check]) == 0

        server.post("/events", [{"user": user, "item": item} for user, item in ("ax", "ay", "bx")])
        assert server.retrain()["status"] == "succeeded"
        assert server.ids("/recommend/b") == ["y"]
