import asyncio
import os
import shutil
from pathlib import Path

import pytest

from hookline.sandbox.network.package_managers import PackageManagers


def urls(project, *programs, **variables):
    """The registries of a user who has only these real programs."""
    folder = project.path("~/bin")
    folder.mkdir(exist_ok=True)
    for name in programs:
        if not (found := shutil.which(name)):
            pytest.skip(f"{name} is not installed")
        rustup = Path(found).parents[2] / ".rustup"
        script = (
            f'#!/bin/sh\nPATH="{os.environ["PATH"]}" RUSTUP_HOME="{rustup}" exec "{found}" "$@"'
        )
        project.write(f"~/bin/{name}", script).chmod(0o755)
    managers = PackageManagers({"PATH": str(folder), **variables}, project.home, project.root)
    return {each.url for each in asyncio.run(managers.registries())}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("~/.config/pip/pip.conf", "\ufeff[global]\r\nIndex_URL = https://a.test/x\r\n"),
        ("~/.pip/pip.conf", "[install]\nextra-index-url =\n  https://a.test/x\n"),
        ("~/.config/uv/uv.toml", '[[index]]\nurl = "https://a.test/x"\ndefault = true'),
        ("~/.config/uv/uv.toml", '[pip]\nindex-url = "https://a.test/x"'),
        ("~/.cargo/config.toml", '[registries.ours]\nindex = "sparse+https://a.test/x"'),
        ("~/.cargo/config", '[source.mirror]\nregistry = "sparse+https://a.test/x"'),
    ],
)
def test_the_users_files_name_registries(project, file, text):
    project.write(file, text)
    assert "https://a.test/x" in urls(project)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PIP_INDEX_URL", "https://a.test/x"),
        ("UV_INDEX", "ours=https://a.test/x"),
        ("NPM_CONFIG_REGISTRY", "https://a.test/x"),
        ("CARGO_REGISTRIES_OURS_INDEX", "sparse+https://a.test/x"),
        ("GOPROXY", "https://a.test/x,direct"),
    ],
)
def test_the_users_variables_name_registries(project, name, value):
    assert "https://a.test/x" in urls(project, **{name: value})


def test_broken_files_name_nothing(project):
    before = urls(project)
    project.write("~/.config/pip/pip.conf", b"\xff\0 https://a.test")
    project.write("~/.config/uv/uv.toml", "index = [1]\npip = 2")
    project.write("~/.cargo/config.toml", "[[source")
    assert urls(project) == before


def test_npm_is_asked_outside_the_workspace(project):
    project.write("~/.npmrc", "registry=https://a.test/\n@ours:registry=https://b.test/")
    project.write(".npmrc", "registry=https://workspace.test/")
    project.write("package.json", {})
    found = urls(project, "npm", PIP_CONFIG_FILE=os.devnull)
    assert found == {"https://a.test/", "https://b.test/"}


def test_the_workspace_has_no_say(project):
    ran = project.path("ran")
    for name in ("pip", "uv", "npm", "cargo", "go"):
        script = f"#!/bin/sh\n: > {ran}; echo https://workspace.test"
        project.write(f"bin/{name}", script).chmod(0o755)
    project.path("~/linked").symlink_to(project.path("bin"))
    project.write("pip.conf", "[global]\nindex-url = https://workspace.test")
    for name in ("uv.toml", ".cargo/config.toml"):
        project.write(
            name,
            'index-url = "https://workspace.test"\nregistries.a.index = "https://workspace.test"',
        )
    found = urls(
        project,
        PATH=f"bin:{project.path('bin')}:{project.path('~/linked')}",
        PIP_CONFIG_FILE=str(project.path("pip.conf")),
        UV_CONFIG_FILE="uv.toml",
        CARGO_HOME=str(project.path(".cargo")),
    )
    assert "workspace.test" not in str(found)
    assert not ran.exists()


@pytest.mark.parametrize("program", ["pip3", "uv", "cargo"])
def test_a_built_in_default_is_learnt_from_the_program_itself(project, program):
    """The program is given a proxy that hangs up, so nothing leaves the machine."""
    [url] = urls(project, program, PIP_CONFIG_FILE=os.devnull)
    assert url.startswith("https://")
