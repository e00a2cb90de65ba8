"""A very small formatter: it removes the space at the end of each line."""

import sys
from pathlib import Path

path = Path(sys.argv[1])
path.write_text("".join(f"{line.rstrip()}\n" for line in path.read_text().splitlines()))
