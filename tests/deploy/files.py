"""The files under deploy/, read as their own tools read them."""

import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import yaml

from tests.servers import missing

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
UNIT = DEPLOY / "systemd" / "lmstream.service"
_SOURCES = {
    "docker-compose": "Docker Compose 2 or later, from conda-forge or Docker",
    "git": "apt install git",
    "kubernetes-validate": "make dev",
    "kustomize": "kustomize, from conda-forge or kubernetes.io",
    "promtool": "apt install prometheus",
    "systemd-analyze": "apt install systemd",
    "uv": "pip install uv",
}


def run(tool, *arguments, **options):
    """The output of a tool that must succeed."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    program = shutil.which(tool, path=path) or missing(f"needs {tool}: {_SOURCES[str(tool)]}")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def unit():
    """Every value of each of the unit's keys."""
    values = defaultdict(list)
    for line in UNIT.read_text().splitlines():
        key, equals, value = line.partition("=")
        if equals and not line.startswith("#"):
            values[key].append(value)
    return values


def manifests(name="base"):
    built = run("kustomize", "build", DEPLOY / "kubernetes" / name)
    return {resource["kind"]: resource for resource in yaml.safe_load_all(built)}


def compose():
    secrets = {"API_TOKEN": "a-token-for-the-test", "POSTGRES_PASSWORD": "secret"}
    file = DEPLOY / "container" / "compose.yaml"
    return yaml.safe_load(run("docker-compose", "-f", file, "config", env=os.environ | secrets))


def dockerfile():
    """For each stage, the arguments of each instruction."""
    stages = []
    text = (DEPLOY / "container" / "Dockerfile").read_text().replace("\\\n", "")
    for line in text.splitlines():
        instruction, _, arguments = line.partition(" ")
        if instruction == "FROM":
            stages.append(defaultdict(list))
        if instruction.isupper():
            stages[-1][instruction].append(arguments)
    return stages
