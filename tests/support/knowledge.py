"""A folder of documents with its index, for the tests of knowledge bases."""

import os

from hookline.tools.knowledge.index import Index
from hookline.tools.knowledge.sources import Source


class Base:
    """`hidden` holds the names of the files that stand for what the read rules hide."""

    def __init__(self, folder):
        self.root = folder.resolve() / "source"
        self.root.mkdir(exist_ok=True)
        self.hidden = set()
        self.file = folder / "store" / "index.db"
        self.use()

    def use(self, path="", **options):
        self.index = Index(self.file, Source(path=self.root / path, **options))

    def hidden_in(self, folder, names):
        return {os.path.join(folder, name) for name in names if name in self.hidden}

    def write(self, files):
        """Write files dated long ago, since an update always reads a very new file again."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            os.utime(path, (1e9, 1e9))

    def update(self, *arguments, **options):
        return self.index.update(self.hidden_in, *arguments, **options)

    def search(self, query, limit=1000, **options):
        return self.index.search(query, self.hidden_in, limit=limit, **options)

    def names(self, query, **options):
        """The files of the hits, best first, without an update."""
        return [os.path.relpath(hit.path, self.root) for hit in self.search(query, **options)]

    def found(self, query):
        """The files of the hits after an update."""
        self.update()
        return set(self.names(query))


def pdf(*pages):
    """A PDF with one line of text on each page."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        stream = f"BT /F 9 Tf ({text}) Tj ET"
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R{font}>>")
        objects.append(f"<</Length {len(stream)}>> stream\n{stream}\nendstream")
    body = "".join(f"{n} 0 obj {text} endobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>\nstartxref\n0\n%%EOF\n".encode()
