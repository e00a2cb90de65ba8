"""Folds long pastes and attached images into placeholders."""

import re
from typing import NamedTuple

from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.layout.utils import explode_text_fragments

from hookline.core.text import plural, printable
from hookline.frontends.terminal.image_paths import IMAGE_MENTION

_MOST_LINES = 10
_MOST_CHARACTERS = 1000
_FIRST_MARK = 0x100000  # Unicode's last plane is for private use, and icon fonts leave it alone.


class Folded(NamedTuple):
    """What a placeholder stands for, and how it is drawn."""

    text: str
    label: str


class Pastes(Processor):
    """Remembers what is folded, and draws its placeholders in the input box.

    In the draft, a placeholder is a single private-use character, called its mark. So every
    editing key moves over it, deletes it or restores it whole, and none can damage it.
    """

    def __init__(self) -> None:
        self._folded: dict[str, Folded] = {}
        self._long_texts: dict[str, str] = {}
        """The mark of each long paste, by its text."""

    def fold(self, pasted: str) -> str:
        """Return what stands for `pasted` in the draft, which is the text itself if it is short."""
        lines = len(pasted.strip().splitlines())
        if lines <= _MOST_LINES and len(pasted.strip()) <= _MOST_CHARACTERS:
            return self.with_marks(pasted)
        if pasted not in self._long_texts:
            size = plural(lines, "line") if lines > 1 else plural(len(pasted), "character")
            label = f"[Paste #{len(self._long_texts) + 1}: {size}]"
            self._long_texts[pasted] = self._new_mark(pasted, label)
        return self._long_texts[pasted]

    def with_marks(self, message: str) -> str:
        """Return `message` with its images and the earlier long pastes folded."""
        for text in sorted(self._long_texts, key=len, reverse=True):
            message = message.replace(text, self._long_texts[text])
        return IMAGE_MENTION.sub(self._image_mark, message)

    def with_labels(self, message: str) -> str:
        """Return `message` as it looked in the input box."""
        marked = self.with_marks(message)
        return marked.translate({ord(mark): folded.label for mark, folded in self._folded.items()})

    def long_ones_in(self, message: str) -> list[Folded]:
        marked = self.with_marks(message)
        return [self._folded[mark] for mark in self._long_texts.values() if mark in marked]

    def opened(self, draft: str) -> str:
        """Return `draft` with every placeholder replaced by the text that it stands for."""
        return draft.translate({ord(mark): folded.text for mark, folded in self._folded.items()})

    def has_marks(self, draft: str) -> bool:
        return any(mark in draft for mark in self._folded)

    def apply_transformation(self, transformation_input: TransformationInput) -> Transformation:
        fragments = transformation_input.fragments
        if not any(self.has_marks(fragment[1]) for fragment in fragments):
            return Transformation(fragments)
        drawn: StyleAndTextTuples = []
        columns = [0]
        for style, character, *_ in explode_text_fragments(fragments):
            folded = self._folded.get(character)
            drawn.append((f"{style} class:accent", folded.label) if folded else (style, character))
            columns.append(columns[-1] + len(drawn[-1][1]))
        return Transformation(
            drawn,
            source_to_display=lambda at: columns[min(at, len(columns) - 1)],
            display_to_source=lambda at: sum(column <= at for column in columns) - 1,
        )

    def _image_mark(self, mention: re.Match[str]) -> str:
        known = (mark for mark, folded in self._folded.items() if folded.text == mention[0])
        return next(known, "") or self._new_mark(mention[0], f"[Image: {printable(mention[1])}]")

    def _new_mark(self, text: str, label: str) -> str:
        mark = chr(_FIRST_MARK + len(self._folded))
        self._folded[mark] = Folded(text, label)
        return mark
