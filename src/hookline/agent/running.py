"""What a tool can reach while one call of it runs."""

from hookline.core.events import Frontend, ToolProgress
from hookline.core.tool import ToolContext


class RunningCall:
    def __init__(self, call_id: str, around: ToolContext, frontend: Frontend) -> None:
        self.root, self.outputs, self.hides = around.root, around.outputs, around.hides
        self._id = call_id
        self._frontend = frontend

    def report(self, text: str) -> None:
        self._frontend.show(ToolProgress(self._id, self.outputs.secrets.mask(text)))
