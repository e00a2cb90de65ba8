"""The `knowledge` tool, with which the model searches and manages the agent's knowledge bases."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from msgspec import Meta

from hookline.core.errors import ToolError
from hookline.core.files import absolute_path, real_path
from hookline.core.text import one_line
from hookline.core.tool import Access, Arguments, RunContext, Tool, ToolContext, ToolOutput
from hookline.tools.knowledge.bases import KnowledgeBases, Query
from hookline.tools.knowledge.sources import KnowledgeError
from hookline.tools.knowledge.store import Base

_MOST_BASES_DESCRIBED = 30
_SEARCHING = (
    "Search the knowledge bases: `search` with a `query` gives the best passages, with their paths"
    " and lines. `context_id` limits it to one base, by name or id. `show` lists the bases."
)
_MANAGING = (
    "`add` indexes the file or folder `value` as `name`. `update` and `remove` take `name`,"
    " `context_id` or `path`. `clear` needs `confirm`. `cancel` stops indexing."
)


class SearchArguments(Arguments, frozen=True):
    """The arguments of `knowledge` for an agent that may only search."""

    command: Literal["search", "show"]
    query: str | None = None
    context_id: str | None = None
    limit: Annotated[int, Meta(ge=1, le=20)] = 5
    offset: Annotated[int, Meta(ge=0, le=1000)] = 0
    file_type: Annotated[str, Meta(description="A suffix, such as md")] | None = None


class KnowledgeArguments(SearchArguments, frozen=True):
    """The arguments of `knowledge` for an agent that lists the tool."""

    command: Literal[  # type: ignore[assignment]
        "search", "show", "status", "add", "update", "remove", "clear", "cancel"
    ]
    name: str | None = None
    value: str | None = None
    path: str | None = None
    confirm: bool = False
    operation_id: str | None = None


A = TypeVar("A", bound=SearchArguments)


class _Searching(Tool[A]):
    """The commands `search` and `show`, which both forms of the tool have."""

    name = "knowledge"
    _summary = _SEARCHING

    def __init__(self, bases: KnowledgeBases, listed: Sequence[Base]) -> None:
        """`listed` are the bases that the model is told of."""
        self._bases = bases
        lines = [
            one_line(f"- {base.name}: {base.description}".rstrip(": "), 250)
            for base in listed[:_MOST_BASES_DESCRIBED]
        ]
        self.description = "\n".join((self._summary, *lines))

    def title(self, args: A) -> str:
        if args.command == "search":
            return f"Search {self._key(args) or 'the knowledge bases'} for {args.query}"
        return "List the knowledge bases"

    def touches(self, args: A, context: ToolContext) -> list[Access]:
        accesses = [Access("context", self.name, needs_allow=False)]
        if args.command == "search":
            if not (args.query or "").strip():
                raise ToolError("search needs a 'query'.")
            accesses += self._reads(self._selected(args))
        return accesses

    async def run(self, args: A, context: RunContext) -> ToolOutput:
        try:
            return ToolOutput(await self._carry_out(args, context))
        except KnowledgeError as error:
            raise ToolError(str(error)) from None

    async def _carry_out(self, args: A, context: RunContext) -> str:
        if args.command != "search":
            return await self._bases.show()
        suffixes = (args.file_type or "").replace(",", " ").split()
        query = Query(args.query or "", args.limit, args.offset, suffixes)
        return await self._bases.search(
            self._selected(args), query, lambda line: context.report("", tail=line)
        )

    def _key(self, args: A) -> str | None:
        return args.context_id

    def _selected(self, args: A) -> list[Base]:
        try:
            return self._bases.select(self._key(args))
        except KnowledgeError as error:
            raise ToolError(str(error)) from None

    def _reads(self, bases: Sequence[Base]) -> list[Access]:
        """Return a read of each source outside the workspace that the workspace could have chosen.

        Others need none: the user named them, and the read rules hide their files one by one.
        """
        store = self._bases.store
        root, reads = store.homes.root, []
        for base in bases:
            path = Path(base.path)
            is_declared_here = store.agent.scope == "workspace" and base in store.declared
            is_chosen_here = is_declared_here or path.is_relative_to(root)  # It may be a link.
            if is_chosen_here and not real_path(path).is_relative_to(root):
                reads.append(Access("fs_read", base.path))
        return reads


class SearchKnowledge(_Searching[SearchArguments]):
    """The tool of an agent that has a base, but does not list `knowledge` among its tools."""

    arguments = SearchArguments


class Knowledge(_Searching[KnowledgeArguments]):
    """The whole tool. A command that changes the agent's bases needs an allow."""

    arguments = KnowledgeArguments
    _summary = f"{_SEARCHING} {_MANAGING}"

    def title(self, args: KnowledgeArguments) -> str:
        match args.command:
            case "add":
                return f"Add {args.value or args.path} as the knowledge base {args.name}"
            case "update" | "remove" if key := self._key(args):
                return f"{args.command.capitalize()} the knowledge base {key}"
            case "update":
                return "Update the knowledge bases"
            case "clear":
                return "Remove all knowledge bases"
            case "cancel":
                return "Stop indexing"
        return super().title(args)

    def touches(self, args: KnowledgeArguments, context: ToolContext) -> list[Access]:
        change = Access("context", self.name)
        match args.command:
            case "add":
                return [change, Access("fs_read", self._new_base(args, context).path)]
            case "remove" if not self._key(args):
                raise ToolError("remove needs 'name', 'context_id' or 'path'.")
            case "clear" if not args.confirm:
                raise ToolError("clear removes every knowledge base, and needs 'confirm': true.")
            case "update":
                return [change, *self._reads(self._selected(args))]
            case "remove" | "clear" | "cancel":
                return [change]
        return super().touches(args, context)

    async def _carry_out(self, args: KnowledgeArguments, context: RunContext) -> str:
        bases = self._bases
        match args.command:
            case "add":
                bases.add(base := self._new_base(args, context))
                return f"{bases.start_update([base])} A search waits for it."
            case "update":
                return bases.start_update(self._selected(args))
            case "remove":
                return await bases.remove(self._selected(args))
            case "clear":
                return await bases.clear()
            case "cancel":
                return await bases.cancel(args.operation_id)
        return await super()._carry_out(args, context)

    def _key(self, args: KnowledgeArguments) -> str | None:
        return args.context_id or args.name or args.path

    def _new_base(self, args: KnowledgeArguments, context: ToolContext) -> Base:
        written = args.value or args.path
        if not args.name or not written or "\n" in written or "\0" in written:
            raise ToolError("add needs a 'name', and in 'value' the path of a file or a folder.")
        return Base(name=args.name, path=str(absolute_path(written, context.root)))
