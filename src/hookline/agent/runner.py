"""An active agent with a model: it runs turns, and keeps them inside the model's window."""

from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from hookline.agent.active import ActiveAgent
from hookline.agent.compaction.compactor import CompactionParts, Compactor
from hookline.agent.loop import Limits, Turn
from hookline.core.events import Outcome
from hookline.core.messages import Prompt, Reply
from hookline.core.steering import Steering
from hookline.kiro.settings.files import Settings
from hookline.kiro.settings.models import Effort
from hookline.models.client import ModelClient
from hookline.models.wire import Request
from hookline.sessions.records import Checkpoint


class AgentRunner:
    """Runs an agent's turns on one model, compacting the history when the window fills."""

    def __init__(
        self,
        active: ActiveAgent,
        client: ModelClient,
        settings: Settings,
        record: Callable[[Checkpoint], None],
    ) -> None:
        self.active = active
        self.client = client
        self._transcript = active.transcript
        self._emit = active.frontend.show
        parts = CompactionParts(
            self._transcript, active.meter, active.context, active.session_hooks, client, record
        )
        self.compactor = Compactor(parts, settings, self._emit)

    async def run(
        self,
        prompt: Prompt,
        limits: Limits,
        effort: Effort | None,
        stop_hooks: Callable[[str, int], Awaitable[list[str]]],
        steering: Steering,
        next_round: Callable[[], Prompt | None] = lambda: None,
    ) -> Outcome:
        """Run one turn for `prompt`. `next_round` may give another prompt when the model stops."""
        active, transcript = self.active, self._transcript

        async def ask() -> Reply:
            context, session = transcript.history.context, transcript.log.id
            tokens = active.meter.used(transcript.history)
            request = Request(active.system, context, active.toolbox.specs, session, effort, tokens)
            return replace(
                await self.client.reply(request, self._emit, turn.count_discarded),
                overhead=active.meter.fixed,
            )

        async def reply() -> Reply:
            active.changes.before_request()
            await active.toolbox.settle()
            # A server may have reported its window only after the previous reply.
            active.meter.window = self.client.model.traits.context_window
            return await self.compactor.within_the_window(ask)

        async def steer() -> list[Prompt]:
            prompts = [await active.prompt_for(text, None) for text in steering.take()]
            return [replace(prompt, source="steer") for prompt in prompts]

        turn: Turn = Turn(
            reply,
            active.pipeline,
            stop_hooks,
            next_round,
            steer,
            lambda: bool(steering.waiting()),
            transcript,
            limits,
            self._emit,
        )
        return await turn.run(prompt)
