"""Takes the text out of a PDF."""

import io

from hookline.core.text import well_formed


def pdf_pages(data: bytes, max_characters: int) -> list[str]:
    """Return the text of each page, up to the one that passes `max_characters` in all.

    Raises `ValueError` with the reason if there is no text to be had.
    """
    import logging

    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It would warn on the terminal.
    pages = []
    try:
        for page in PdfReader(io.BytesIO(data)).pages:
            pages.append(well_formed(page.extract_text()))
            max_characters -= len(pages[-1])
            if max_characters < 0:
                break
    except Exception:  # pypdf raises errors of many built-in types for a damaged file.
        raise ValueError("the PDF is damaged or encrypted") from None
    if not any(page.strip() for page in pages):
        raise ValueError("the PDF has no text, and may be a scan")
    return pages
