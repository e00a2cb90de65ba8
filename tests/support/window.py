"""A scripted model with a window, which also writes summaries."""

from itertools import count

from hookline.agent.compaction.summariser import SYSTEM
from tests.support.script import Failure

OVERFLOW = Failure(400, {"error": {"message": "This model's maximum context length is exceeded"}})


class Windowed:
    """Answers summary requests itself, and all others from `steps` and then with "Done."."""

    def __init__(self, model, tokens, steps=(), summary=None):
        self.tokens, self.steps, self.summary = tokens, iter(steps), summary
        self.summarised, self.answered, self.overflows = [], [], 0
        self._numbers = count(1)
        model.script(*[self] * 5000)

    def __call__(self, request):
        if len(request.raw) // 4 > self.tokens:
            self.overflows += 1
            return OVERFLOW
        if request.system == SYSTEM:
            self.summarised.append(request.prompts[0])
            return self.summary or f"SUMMARY-{next(self._numbers)}."
        self.answered.append(request)
        return next(self.steps, "Done.")
