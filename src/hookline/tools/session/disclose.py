"""The tool that loads a skill, or a steering file that the model may choose."""

from collections.abc import Callable

from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput


class DiscloseArguments(Arguments, frozen=True):
    """The arguments of `disclose_context`."""

    name: str


class DiscloseContext(Tool[DiscloseArguments]):
    """Returns the full text of a skill or a steering file that the model was offered by name."""

    name = "disclose_context"
    description = "Load the full instructions of one of the skills that you were offered."
    arguments = DiscloseArguments

    def __init__(self, load: Callable[[str], str]) -> None:
        self._load = load

    def title(self, args: DiscloseArguments) -> str:
        return f"Load {args.name}"

    def touches(self, args: DiscloseArguments, context: ToolContext) -> list[Access]:
        return [Access("skill", args.name)]

    async def run(self, args: DiscloseArguments, context: ToolContext) -> ToolOutput:
        return ToolOutput(self._load(args.name))
