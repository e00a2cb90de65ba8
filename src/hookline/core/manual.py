"""Finds the manual on the disk, so that a message can name a page that its reader can open."""

from pathlib import Path


def manual_folder() -> Path:
    """Return the folder of pages. A wheel has it inside the package, and a checkout at its top."""
    package = Path(__file__).parents[1]
    packaged = package / "docs"
    return packaged if packaged.is_dir() else package.parent.parent / "docs"


def manual_page(name: str) -> Path:
    """Return the full path of a page, such as `hooks`."""
    return manual_folder() / f"{name}.md"
