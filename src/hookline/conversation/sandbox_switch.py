"""Switches a session's sandbox and its autonomy on and off."""

from msgspec import Struct
from msgspec.structs import replace

from hookline.conversation.services import Services
from hookline.core.diagnostics import Findings
from hookline.core.errors import HooklineError
from hookline.core.events import Emit, Notice
from hookline.core.files import short_path
from hookline.kiro.homes import Homes, Scope
from hookline.kiro.settings.sandbox import (
    NETWORK_MODES,
    NetworkAccess,
    SandboxSettings,
    load_sandbox,
    sandbox_files,
    save_sandbox,
)
from hookline.policy.session import SessionTrust
from hookline.workspace.grants import Grant
from hookline.workspace.trust import FolderTrust

__all__ = ["NETWORK_MODES", "NetworkAccess", "SandboxSwitch"]


class SandboxSwitch(Struct, frozen=True):
    """Changes a session's state so that it never counts on a sandbox that does not work."""

    session: SessionTrust
    homes: Homes
    services: Services
    trust: FolderTrust
    emit: Emit

    async def start(self, *, is_required: bool) -> None:
        """Try the sandbox if it is on. As in Kiro, a failure stops only a run that requires it."""
        if is_required:
            await self._require_for_the_user()
        elif self.session.is_sandboxed:
            try:
                await self.services.sandbox.require()
            except HooklineError as error:
                self.session.sandbox = replace(self.session.sandbox, enabled=False)
                warning = "sandbox.json asks for a sandbox, but commands will run without one."
                self.emit(Notice(f"{warning} To stop instead, use --sandbox.\n{error}"))

    async def set_enabled(self, scope: Scope, *, is_on: bool) -> list[str]:
        """Save the choice in one scope's file, apply it, and return what to tell the user."""
        if is_on:
            await self.services.sandbox.require()
            await self.services.stop_language_servers()  # They would go on outside the sandbox.
        settings, lines = self._save(scope, "enabled", is_on)
        self.session.sandbox = settings
        if settings.enabled and not is_on:
            other = "/sandbox project off" if scope == "global" else "/sandbox off"
            lines.append(f"The other sandbox.json still keeps it on; {other} changes that one.")
        if not settings.enabled and self.session.is_autonomous:
            self.session.is_autonomous = False
            lines.append("Autonomous mode has ended, since it needs the sandbox.")
        return lines

    def set_network(self, mode: NetworkAccess) -> list[str]:
        """Save the mode in the user's file, apply it, and return what to tell the user."""
        settings, lines = self._save("global", "networkAccess", mode)
        self.session.sandbox = replace(settings, enabled=self.session.sandbox.enabled)
        if settings.network != mode:
            lines.append(f"A sandbox.json holds the network to {settings.network} in this project.")
        return lines

    async def go_autonomous(self) -> None:
        await self._require_for_the_user()
        if not self.session.is_sandboxed:
            await self.services.stop_language_servers()  # They would go on outside the sandbox.
        self.session.is_autonomous = True

    async def end_autonomy_if_unprotected(self) -> None:
        """End autonomy if the sandbox is lost. It stays on, so that commands fail closed."""
        if not self.session.is_autonomous:
            return
        try:
            await self.services.sandbox.require()
        except HooklineError as error:
            self.session.sandbox = replace(self.session.sandbox, enabled=True)
            self.session.is_autonomous = False
            self.emit(Notice(f"Autonomous mode has ended. {error}", "error"))

    async def _require_for_the_user(self) -> None:
        """Start the sandbox that the user has asked for, or raise `HooklineError`.

        The user expects no network, so a project that opens it needs their trust.
        """
        await self.services.sandbox.require()
        if self.session.sandbox.is_projects_network:
            grant = Grant(f"set the sandbox's network to {self.session.sandbox.network}")
            await self.trust.require(lambda: [grant])

    def _save(
        self, scope: Scope, key: str, value: bool | NetworkAccess
    ) -> tuple[SandboxSettings, list[str]]:
        """Set a key, and return the settings that the files then give, with a report."""
        if not (path := sandbox_files(self.homes).get(scope)):
            raise HooklineError("The home folder has no project settings. Leave out 'project'.")
        save_sandbox(path, key, value, self.homes.writer)
        settings = load_sandbox(self.homes, findings := Findings())
        if settings.is_projects_network:  # The project's file may have changed since the start.
            network = self.session.sandbox.network
            settings = replace(
                settings, network=min(network, settings.network, key=NETWORK_MODES.index)
            )
        return settings, [f"Saved in {short_path(path)}.", *map(str, findings)]
