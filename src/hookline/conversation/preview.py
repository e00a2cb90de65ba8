"""Tells which model and effort a conversation would start with, without starting it."""

from typing import NamedTuple

from hookline.conversation.models import model_for_agent, named_model
from hookline.conversation.state import SessionState
from hookline.core.errors import HooklineError
from hookline.kiro.settings.models import Effort
from hookline.models.model import Model
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace


class Preview(NamedTuple):
    """A model, or None if none can be used, and the effort that it would be asked for."""

    model: Model | None
    effort: Effort | None


def preview_of(workspace: Workspace, options: Options, agent_name: str, stored: str) -> Preview:
    """Return what a start would choose. `stored` is the model of a session that is resumed."""
    try:
        state, agent = SessionState.at_start(options), workspace.agent(agent_name)
        if stored and not options.model and not (options.agent and agent.file.model):
            model = named_model(workspace, stored, None)
        else:
            model = model_for_agent(workspace, state.model, agent, None, lambda _: None)
    except HooklineError:  # The start itself reports the cause.
        return Preview(None, options.effort)
    return Preview(model, state.effort_for(agent, model, workspace.settings))
