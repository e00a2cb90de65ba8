"""Tells an editor that a model's key is needed, in the protocol's terms."""

from hookline.conversation.models import model_for_agent, needs_authentication
from hookline.conversation.state import SessionState
from hookline.core.errors import HooklineError
from hookline.workspace.options import Options
from hookline.workspace.workspace import Workspace

AUTH_REQUIRED = -32000
AUTH_METHOD = {
    "id": "api-key",
    "name": "Use your model provider's key",
    "description": (
        "Put the key, such as ANTHROPIC_API_KEY, in the env of Hookline's entry in the editor's "
        "settings and restart it, or set apiKeyCommand in ~/.hookline/settings.json."
    ),
}


def require_key(workspace: Workspace, options: Options) -> None:
    """Raise `HooklineError` if a new session would have no key. No server is contacted."""
    try:
        choice, agent = SessionState.at_start(options).model, workspace.agent(options.agent)
        model_for_agent(workspace, choice, agent, None, lambda _: None)
    except HooklineError as error:
        if needs_authentication(error):  # The first prompt reports any other fault, with advice.
            raise
