"""A program that turns the HTML on its stdin into Markdown.

A page can be made to keep the converter busy for hours, and only a process can be stopped.
"""

import re
import sys
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter


def as_markdown(html: bytes, url: str, encoding: str) -> str:
    page = BeautifulSoup(html, "html.parser", from_encoding=encoding or None)
    for tag in page(["script", "style", "noscript", "template", "svg", "nav", "img"]):
        tag.extract()
    for link in page("a", href=True):
        with suppress(ValueError):
            link["href"] = urljoin(url, str(link["href"]))
    try:
        text = MarkdownConverter(heading_style="atx").convert_soup(page)
    except RecursionError:
        text = page.get_text()
    return re.sub(r"\n\s*\n\s*\n", "\n\n", text).strip()


if __name__ == "__main__":
    markdown = as_markdown(sys.stdin.buffer.read(), *sys.argv[1:])
    sys.stdout.buffer.write(markdown.encode(errors="replace"))
