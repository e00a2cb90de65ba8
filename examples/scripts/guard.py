"""A pre-tool hook. Exit code 2 blocks the call, and the model reads stderr."""

import json
import sys
from pathlib import Path

path = Path(json.load(sys.stdin)["tool_input"]["path"])
if path.name.startswith("test_"):
    print(f"{path.name} is a test. Fix the code instead.", file=sys.stderr)
    sys.exit(2)
