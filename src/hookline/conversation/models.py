"""Decides which model an agent runs on. Nothing here starts or contacts one."""

from contextlib import suppress

from msgspec import Struct

from hookline.core.errors import HooklineError
from hookline.core.events import Emit, Notice
from hookline.kiro.agents.agent import Agent
from hookline.models.choice import NoModelError
from hookline.models.model import Model
from hookline.models.prices import usual_price
from hookline.workspace.workspace import Workspace


class ModelChoice(Struct, frozen=True):
    """The user's latest word on the model: `--model`, `/model`, or a resumed session's model.

    A Kiro id in an agent's file resolves within this model's provider, so that a file can never
    send the source to a provider that the user has left.
    """

    name: str | None = None
    is_pinned: bool = False
    """Whether it beats a model that an agent names, as it does after `--model`."""

    def changed_to(self, model: Model) -> "ModelChoice":
        return ModelChoice(str(model), self.is_pinned)

    def preferences(self, of_agent: str | None, fallback: str | None) -> tuple[str | None, ...]:
        """Return the names to try, in order, when an agent names the model `of_agent`."""
        ranked = (self.name, of_agent) if self.is_pinned else (of_agent, self.name)
        return (*ranked, fallback)


def model_for_agent(
    workspace: Workspace, choice: ModelChoice, agent: Agent, current: Model | None, emit: Emit
) -> Model:
    """Return the model for the conversation's own agent. Raises `HooklineError`."""
    if current and not agent.file.model:  # As in Kiro, changing the agent keeps the model.
        return current
    preferences = choice.preferences(agent.file.model, workspace.loaded_settings.workspace_model)
    try:
        model, notice = workspace.models.choose(*preferences)
    except NoModelError:
        for finding in workspace.settings_findings:
            emit(Notice(str(finding)))
        if choice.name:
            emit(Notice(f"'{choice.name}' names no provider; write PROVIDER:NAME."))
        raise
    if notice:
        emit(Notice(notice))
    return model


def needs_authentication(error: HooklineError) -> bool:
    """Tell whether `error` means that a provider's key is missing or was refused."""
    return error.category == "auth" or isinstance(error, NoModelError)


def model_for_subagent(
    workspace: Workspace, choice: ModelChoice, agent: Agent, of_parent: Model
) -> Model:
    """Return the parent's model, unless the subagent names one. Raises `HooklineError`."""
    if not agent.file.model:
        return of_parent
    pinned = choice.name if choice.is_pinned else None
    model, _ = workspace.models.choose(pinned, agent.file.model, str(of_parent))
    return model


def named_model(workspace: Workspace, name: str, current: Model | None) -> Model:
    """Return the model that the user names. A bare id stays with the provider in use."""
    model, notice = workspace.models.choose(name, str(current or ""))
    if notice:
        raise HooklineError(f"'{name}' is not a model of {model.provider}. Write PROVIDER:NAME.")
    return model


def model_facts(model: Model) -> tuple[str, str, str]:
    """Return a model's name, window and price, as a list of models shows them."""
    size = "unknown"
    if window := model.traits.context_window:
        size = f"{window / 1e6:.3g}M" if window >= 1e6 else f"{window / 1e3:.3g}k"
    return str(model), f"{size} window", usual_price(model.rates)


def is_workspaces_choice(
    workspace: Workspace, choice: ModelChoice, model: Model, of_agent: str | None, is_users: bool
) -> bool:
    """Tell whether `model` sends source elsewhere, or starts a download, on a workspace's word.

    `of_agent` is the model that the agent names, and `is_users` says that the user wrote that.
    """
    models, of_settings = workspace.models, workspace.loaded_settings.workspace_model
    if of_agent and not is_users and models.names_provider(of_agent):
        of_agent = None
    if of_settings and models.names_provider(of_settings):
        of_settings = None
    with suppress(HooklineError):
        usual, _ = models.choose(*choice.preferences(of_agent, of_settings))
        if usual.provider == model.provider:
            return model.provider == "local" and usual != model
    return True
