"""A Harbor environment on bubblewrap, for the proof. It is no boundary for an untrusted model."""

import asyncio
import os
import shutil
import sys
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult


class Bubblewrap(BaseEnvironment):
    """An empty root with the host's programs, except Python, and the task's files in /app.

    Commands share the host's network and process table, so a server outlives its command.
    """

    @staticmethod
    def type() -> str:
        return "bubblewrap"

    def _validate_definition(self) -> None:
        pass

    async def start(self, force_build: bool) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="task-"))
        for name in ("tmp", "root", "logs/agent", "logs/verifier", "logs/artifacts"):
            self._on_host(name).mkdir(parents=True)
        await self.upload_dir(self.environment_dir, "/app")

    async def stop(self, delete: bool) -> None:
        shutil.rmtree(self._root)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copy(source_path, self._on_host(target_path))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._on_host(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self._on_host(source_path), target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._on_host(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        # With no network, uv is handed the Python and the packages that it would download.
        python, cache = os.path.realpath(sys.executable), os.environ["UV_CACHE_DIR"]
        variables = {
            "PATH": "/usr/bin:/bin:/opt/bin",
            "HOME": "/root",
            "HOOKLINE_PYTHON": python,
            "UV_CACHE_DIR": cache,
            "UV_OFFLINE": "1",
            **(self._merge_env(env) or {}),
        }
        arguments = ["--bind", self._root, "/", "--dev", "/dev", "--proc", "/proc"]
        for folder in ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix):
            arguments += ["--ro-bind-try", folder, folder]
        for other in {path.resolve() for path in Path("/usr/bin").glob("python*")} - {Path(python)}:
            arguments += ["--ro-bind", "/dev/null", other]
        arguments += ["--ro-bind", Path(sys.executable).with_name("uv"), "/opt/bin/uv"]
        arguments += ["--bind", cache, cache, "--chdir", cwd or "/app", "bash", "-c", command]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            shutil.which("bwrap"), *arguments, env=variables, stdout=pipe, stderr=pipe
        )
        output = await asyncio.wait_for(process.communicate(), timeout_sec)
        stdout, stderr = (data.decode(errors="replace") for data in output)
        return ExecResult(stdout=stdout, stderr=stderr, return_code=process.returncode)

    def _on_host(self, path: str) -> Path:
        return self._root / str(path).lstrip("/")
