"""Finds the registries that the user's own package managers use.

Nothing in the workspace has a say: not its configuration, and not its programs.
"""

import asyncio
import configparser
import json
import os
import re
import shutil
import socket
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from hookline.core.process import Child
from hookline.sandbox.network.streams import Listener, Stream

_SECONDS = 15
_URL = re.compile(r"https?://[^\s,|'\"]+")
_PIP_KEYS = ("index-url", "extra-index-url", "find-links")
_UV_KEYS = (*_PIP_KEYS, "index", "default-index")
# Version managers must not download a toolchain just to answer.
_NO_DOWNLOADS = {"GOTOOLCHAIN": "local", "RUSTUP_AUTO_INSTALL": "0", "COREPACK_ENABLE_NETWORK": "0"}

Kind = Literal["python", "npm", "cargo", "other"]


class Registry(NamedTuple):
    """The address of a package index, and the protocol that it speaks."""

    kind: Kind
    url: str


class PackageManagers:
    """The user's package managers, as they behave outside any project."""

    def __init__(self, environ: Mapping[str, str], home: Path, workspace: Path) -> None:
        self._home = home
        self._workspace = workspace.resolve()
        self._environ = {k: v for k, v in environ.items() if not self._leads_to_workspace(v)}
        folders = filter(self._is_outside, environ.get("PATH", os.defpath).split(os.pathsep))
        self._environ |= {"PATH": os.pathsep.join(folders), "HOME": str(home), **_NO_DOWNLOADS}
        self._config = Path(self._environ.get("XDG_CONFIG_HOME") or home / ".config")

    async def registries(self) -> list[Registry]:
        kinds: tuple[Kind, ...] = ("python", "python", "npm", "cargo", "other")
        found = await asyncio.gather(
            self._pip(), self._uv(), self._npm(), self._cargo(), self._others()
        )
        return [
            Registry(kind, url)
            for kind, texts in zip(kinds, found, strict=True)
            for url in dict.fromkeys(_URL.findall(" ".join(texts)))
        ]

    async def _pip(self) -> list[str]:
        home = self._home
        folders = (Path("/etc/xdg/pip"), Path("/etc"), home / ".pip")
        folders_of_user = (home / "Library/Application Support/pip", self._config / "pip")
        files = [folder / "pip.conf" for folder in (*folders, *folders_of_user)]
        if named := self._environ.get("PIP_CONFIG_FILE"):
            files = [] if named == os.devnull else [*files, Path(named)]
        settings: dict[str, str] = {}
        for file in files:
            parser = configparser.RawConfigParser(strict=False)
            with suppress(configparser.Error):
                parser.read_string(self._read(file))
            for section in filter(parser.has_section, ("global", "install")):
                settings |= {k.replace("_", "-"): v for k, v in parser.items(section)}
        settings |= self._variables("PIP", _PIP_KEYS)
        found = [settings.get(key, "") for key in _PIP_KEYS]
        if "index-url" not in settings:
            arguments = "download --isolated --no-cache-dir --disable-pip-version-check --retries 0"
            program = "pip3" if self._program("pip3") else "pip"
            found += [f"{url}simple" for url in await self._default(f"{program} {arguments} pip")]
        return found

    async def _uv(self) -> list[str]:
        files = [Path("/etc/uv/uv.toml"), self._config / "uv/uv.toml"]
        if named := self._environ.get("UV_CONFIG_FILE"):
            files = [Path(named)]
        settings: dict[str, Any] = {}
        for document in map(self._toml, files):
            settings |= document | _table(document.get("pip"))
        variables = self._variables("UV", _UV_KEYS)
        found = [str(each.get(key, "")) for each in (settings, variables) for key in _UV_KEYS]
        indexes = settings.get("index")
        has_default = isinstance(indexes, list) and any(_table(i).get("default") for i in indexes)
        if not has_default and not {"index-url", "default-index"} & {*settings, *variables}:
            command = "uv tool run --no-config --no-python-downloads --isolated pip"
            found += [f"{url}simple" for url in await self._default(command)]
        return found

    async def _npm(self) -> list[str]:
        """Ask npm, whose settings pnpm and Bun share, and Yarn."""
        listing, of_yarn = await asyncio.gather(
            self._output("npm config list --json"), self._output("yarn config get registry")
        )
        settings = {name.lower(): value for name, value in self._environ.items()}
        names = ("npm_config_registry", "yarn_npm_registry_server", "bun_config_registry")
        found = [of_yarn, *(settings.get(name, "") for name in names)]
        with suppress(ValueError):
            listed = _table(json.loads(listing)).items()
            found += [str(url) for key, url in listed if key.rpartition(":")[2] == "registry"]
        return found

    async def _cargo(self) -> list[str]:
        folder = Path(self._environ.get("CARGO_HOME") or self._home / ".cargo")
        settings = self._toml(folder / "config") or self._toml(folder / "config.toml")
        sources = list(map(_table, _table(settings.get("source")).values()))
        registries = map(_table, _table(settings.get("registries")).values())
        found = [str(each.get("registry", "")) for each in sources]
        found += [str(each.get("index", "")) for each in registries]
        names = [name for name in self._environ if re.fullmatch(r"CARGO_REGISTRIES_.+_INDEX", name)]
        found += [self._environ[name] for name in names]
        if not any("replace-with" in source for source in sources):
            found += await self._default("cargo info libc")
        return found

    async def _others(self) -> list[str]:
        of_go, gems = await asyncio.gather(
            self._output("go env GOPROXY GOSUMDB"), self._output("gem sources")
        )
        proxies, _, checksums = of_go.partition("\n")
        if re.fullmatch(r"\S+\.\S+\s*", checksums):  # It is a bare host, or a host and its key.
            checksums = f"https://{checksums.partition('+')[0]}"
        return [proxies or self._environ.get("GOPROXY", ""), checksums, gems]

    async def _default(self, command: str) -> list[str]:
        """Return the address that a package manager turns to when nothing is configured.

        Most cannot print it. So the command runs with a proxy that notes the host and hangs up.
        """
        if not self._program(command.split()[0]):
            return []
        found: list[str] = []

        async def note(client: Stream) -> None:
            if asked := re.match(rb"CONNECT ([\w.:-]+) ", await client.reader.read(1024)):
                found.append(f"https://{asked[1].decode().removesuffix(':443')}/")

        listener = Listener(note)
        proxy = f"http://127.0.0.1:{await listener.listen(socket.create_server(('127.0.0.1', 0)))}"
        kept = ("PATH", "HOME", "RUSTUP_HOME", "PYENV_ROOT", "LD_LIBRARY_PATH", *_NO_DOWNLOADS)
        environ = {name: self._environ[name] for name in kept if name in self._environ}
        environ |= dict.fromkeys(("http_proxy", "https_proxy", "CARGO_HTTP_PROXY"), proxy)
        environ |= {"CARGO_NET_RETRY": "0", "UV_HTTP_RETRIES": "0", "PIP_CONFIG_FILE": os.devnull}
        try:
            with TemporaryDirectory() as folder:
                await self._output(
                    command, environ | {"CARGO_HOME": folder, "UV_CACHE_DIR": folder}
                )
        finally:
            await listener.close()
        return found[:1]

    async def _output(self, command: str, environ: Mapping[str, str] | None = None) -> str:
        """Run a program of the user's, and return what it prints. If it fails, that is nothing."""
        name, *arguments = command.split()
        if not (program := self._program(name)):
            return ""
        output = bytearray()
        try:
            child = await Child.start(
                [program, *arguments],
                cwd=Path("/"),  # No project's configuration lies above it.
                environ=environ or self._environ,
                sink=output.extend,
                error_sink=lambda _: None,
            )
        except OSError:
            return ""
        try:
            await child.exits_within(_SECONDS)
        finally:
            await child.kill()
        return output.decode(errors="replace") if child.exit_code == 0 else ""

    def _program(self, name: str) -> str | None:
        found = shutil.which(name, path=self._environ["PATH"])
        return found if found and self._is_outside(found) else None

    def _variables(self, prefix: str, keys: tuple[str, ...]) -> dict[str, str]:
        names = {key: f"{prefix}_{key.upper().replace('-', '_')}" for key in keys}
        return {key: self._environ[name] for key, name in names.items() if self._environ.get(name)}

    def _toml(self, path: Path) -> dict[str, Any]:
        with suppress(tomllib.TOMLDecodeError):
            return tomllib.loads(self._read(path))
        return {}

    def _read(self, path: Path) -> str:
        if self._is_outside(str(path)) and os.path.isfile(path):
            with suppress(OSError):
                return path.read_text("utf-8-sig", "replace")
        return ""

    def _is_outside(self, path: str) -> bool:
        places = (Path(path), Path(os.path.realpath(path)))
        return os.path.isabs(path) and not any(p.is_relative_to(self._workspace) for p in places)

    def _leads_to_workspace(self, value: str) -> bool:
        """Tell whether a variable's value holds a path in the workspace, as `NODE_OPTIONS` can."""
        paths = [value, *re.split(r"[\s=:]", value)]
        is_named = f"{self._workspace}/" in value  # A path with a space in it was split above.
        return is_named or not all(self._is_outside(path) for path in paths if os.path.isabs(path))


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
