"""The Harbor adapter. It installs this checkout in a task's container, and runs it headless."""

import asyncio
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Literal

from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import Cli, InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory
from pydantic import Field

CHECKOUT = Path(__file__).parents[2]
INSTALLED = "/installed-agent"
# With -I, a task's PYTHONPATH and its own modules cannot shadow ours.
HOOKLINE = f"{INSTALLED}/venv/bin/python -I -m hookline"
SECONDS_TO_STOP = 20


class HooklineOptions(InstalledAgentOptions):
    """What `--agent-kwarg NAME=VALUE` can set."""

    reasoning_effort: Annotated[
        Literal["low", "medium", "high", "xhigh", "max"] | None, Cli("--effort")
    ] = Field(default=None, description="How hard the model thinks.")
    max_turns: Annotated[int | None, Cli("--max-turns")] = Field(
        default=None, ge=1, description="The most model requests for one task."
    )
    max_cost: Annotated[float | None, Cli("--max-cost")] = Field(
        default=None, gt=0, description="The most dollars for one task."
    )


class Hookline(BaseInstalledAgent):
    """Hookline's default agent, with every tool trusted."""

    capabilities = AgentCapabilities(atif=True, reasoning_effort=True)
    options_model = HooklineOptions

    @staticmethod
    def name() -> str:
        return "hookline"

    def get_version_command(self) -> str:
        return f"{HOOKLINE} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        is_ready = "command -v uv && test -s /etc/ssl/certs/ca-certificates.crt"
        if (await environment.exec(is_ready, user="root")).return_code:
            await self.ensure_system_dependencies(environment, ("curl", "ca_certificates", "tar"))
        with tempfile.TemporaryDirectory() as folder:
            copy_checkout(Path(folder, "source"))
            await environment.upload_dir(Path(folder, "source"), f"{INSTALLED}/source")
        await self.exec_as_root(environment, f"sh {INSTALLED}/source/install.sh {INSTALLED}")

    @with_prompt_template
    async def run(
        self, instruction: str, environment: BaseEnvironment, context: AgentContext
    ) -> None:
        provider, _, model = (self.model_name or "").partition("/")
        if not model:
            raise ValueError("Give --model as PROVIDER/NAME, such as anthropic/claude-sonnet-5.")
        logs = self.environment_logs_dir
        names = (f"{provider.upper()}_API_KEY", f"{provider.upper()}_BASE_URL")
        env = {name: value for name in names if (value := self._get_env(name))}
        # On stdin, an instruction that starts with a slash or a dash can only be a prompt.
        await self._upload_config_text(
            environment, content=instruction, remote_path=f"{logs}/prompt.md", filename="prompt.md"
        )
        # The task's checks run after Hookline has exited, and may need a server that it started.
        command = (
            f"echo $$ >{logs}/pid; exec {HOOKLINE} chat --trust-all-tools --trust-workspace "
            f"--keep-jobs --model {shlex.quote(f'{provider}:{model}')} {self.build_cli_flags()} "
            f"--trajectory {logs}/trajectory.json --output-format stream-json "
            f"<{logs}/prompt.md >{logs}/events.jsonl"
        )
        try:
            await self.exec_as_agent(environment, command, env | {"HOOKLINE_HOME": f"{logs}/home"})
        except asyncio.CancelledError:
            await self._stop(environment)
            raise

    async def _stop(self, environment: BaseEnvironment) -> None:
        """End a run whose time is up, and wait for its trajectory. Harbor only stops waiting."""
        logs = self.environment_logs_dir
        await environment.exec(
            f"kill $(cat {logs}/pid) && for _ in $(seq {SECONDS_TO_STOP}); do "
            f"test -e {logs}/trajectory.json && break; sleep 1; done"
        )

    def populate_context_post_run(self, context: AgentContext) -> None:
        path = self.logs_dir / "trajectory.json"
        if path.exists():
            totals = Trajectory.model_validate_json(path.read_bytes()).final_metrics
            context.n_input_tokens = totals.total_prompt_tokens
            context.n_cache_tokens = totals.total_cached_tokens
            context.n_output_tokens = totals.total_completion_tokens
            context.cost_usd = totals.total_cost_usd


def copy_checkout(target: Path) -> None:
    """Copy only what an install needs, so that nothing else in the checkout reaches a task."""
    for name in ("src", "docs"):
        shutil.copytree(CHECKOUT / name, target / name, ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "constraints.txt", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, target)
    shutil.copy(Path(__file__).with_name("install.sh"), target)
