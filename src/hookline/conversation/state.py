"""What a session remembers apart from its messages."""

from copy import deepcopy

from msgspec import Struct, field
from msgspec.structs import replace

from hookline.agent.context.library import Adjustments
from hookline.agent.toolbox import ActivatedTools
from hookline.conversation.models import ModelChoice
from hookline.hooks.hookset import LatestPrompt
from hookline.kiro.agents.agent import Agent
from hookline.kiro.settings.files import Settings
from hookline.kiro.settings.models import Effort
from hookline.kiro.settings.sandbox import NO_SANDBOX, SandboxSettings
from hookline.models.effort_defaults import default_effort
from hookline.models.model import Model
from hookline.policy.session import SessionTrust
from hookline.tools.files.seen import SeenFiles
from hookline.workspace.options import Options
from hookline.workspace.permissions import trust_from


class SessionState(Struct, kw_only=True):
    """The one owner of everything that must outlast a rebuild of the agent.

    `/model`, `/context`, `/agent` and `/powers` build a new agent around the same state, and a
    compaction or a rewind keeps it too. Only a change of session makes another.
    """

    model: ModelChoice
    effort: Effort | None
    """The level that the user chose, which beats an agent's own."""
    trust: SessionTrust
    seen_files: SeenFiles = field(default_factory=SeenFiles)
    activated: ActivatedTools = field(default_factory=ActivatedTools)
    context_changes: Adjustments = field(default_factory=Adjustments)
    latest_prompt: LatestPrompt = field(default_factory=LatestPrompt)

    @classmethod
    def at_start(cls, options: Options, sandbox: SandboxSettings = NO_SANDBOX) -> "SessionState":
        model = ModelChoice(options.model, is_pinned=bool(options.model))
        return cls(model=model, effort=options.effort, trust=trust_from(options, sandbox))

    def effort_for(self, agent: Agent, model: Model, settings: Settings) -> Effort | None:
        return self.effort or agent.file.effort_level or default_effort(settings, model)

    def for_next_session(self, options: Options) -> "SessionState":
        """Return the state for a new or resumed session in the same conversation.

        The user's choices of model, effort and sandbox carry over. So does what the user withheld
        from tools or saved as a rule, but nothing that was granted for the session only.
        """
        trust = trust_from(options, self.trust.sandbox)
        trust.sandbox = self.trust.sandbox
        trust.is_autonomous &= self.trust.is_autonomous
        trust.untrusted = set(self.trust.untrusted)
        trust.rules = [rule for rule in self.trust.rules if rule.scope != "session"]
        return SessionState(model=self.model, effort=self.effort, trust=trust)

    def for_subagent(self) -> "SessionState":
        """Return a subagent's state, whose prompt is not the user's.

        Its task rests on what its parent saw, so a file that is stale there is stale here too.
        """
        return replace(
            self,
            seen_files=deepcopy(self.seen_files),
            activated=ActivatedTools(),
            latest_prompt=LatestPrompt(above=self.latest_prompt),
        )
