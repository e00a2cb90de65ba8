"""The tool that activates a power."""

from collections.abc import Awaitable, Callable, Mapping

from hookline.core.diagnostics import ConfigError
from hookline.core.errors import ToolError, did_you_mean
from hookline.core.text import one_line
from hookline.core.tool import Access, Arguments, Tool, ToolContext, ToolOutput
from hookline.kiro.powers import Power
from hookline.kiro.syntax.nodes import read_source


class PowerArguments(Arguments, frozen=True):
    """The arguments of `kiro_powers`."""

    name: str
    document: str | None = None


class Powers(Tool[PowerArguments]):
    """Activates a power, which starts its MCP servers, or reads one of the power's documents."""

    name = "kiro_powers"
    arguments = PowerArguments

    def __init__(
        self, powers: Mapping[str, Power], activate: Callable[[Power], Awaitable[str]]
    ) -> None:
        self._powers = powers
        self._activate = activate
        lines = (
            f"- {p.name}: {one_line(' '.join((p.description, *p.keywords)), 200)}"
            for p in powers.values()
        )
        self.description = "\n".join(
            (
                "When a task fits one of these powers, activate it to get its guidance and tools:",
                *lines,
            )
        )

    def title(self, args: PowerArguments) -> str:
        return f"Read {args.document} of {args.name}" if args.document else f"Activate {args.name}"

    def touches(self, args: PowerArguments, context: ToolContext) -> list[Access]:
        if args.name not in self._powers:
            raise ToolError(
                f"There is no power '{args.name}'.{did_you_mean(args.name, self._powers)}"
            )
        return [Access("power", args.name)]

    async def run(self, args: PowerArguments, context: ToolContext) -> ToolOutput:
        power = self._powers[args.name]
        try:
            if not args.document:
                return ToolOutput(f"{guidance_of(power)}\n\n{await self._activate(power)}".strip())
            documents = {str(path.relative_to(power.folder)): path for path in power.documents}
            if args.document not in documents:
                raise ToolError(f"Its documents are: {', '.join(documents) or 'none'}.")
            return ToolOutput(read_source(documents[args.document]))
        except ConfigError as error:
            raise ToolError(str(error)) from None


def guidance_of(power: Power) -> str:
    """Return a power's instructions and skills, and the names of its other documents.

    Raises `ConfigError` if a skill cannot be read.
    """
    skills = [path for path in power.documents if path.name.lower() == "skill.md"]
    others = [str(path.relative_to(power.folder)) for path in power.documents if path not in skills]
    more = f"For more, call this again with a document: {', '.join(others)}" if others else ""
    return "\n\n".join(filter(None, (power.instructions, *map(read_source, skills), more)))
