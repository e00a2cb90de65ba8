"""The `hookline` command."""

import gc
import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # Only at its start can Python be told to name files in UTF-8. Children keep the locale.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Starting makes many objects and little garbage, so looking for that early only costs time.
    gc.set_threshold(100_000)
    try:
        from hookline.frontends.cli.main import run

        code = run(sys.argv[1:])
        gc.freeze()  # Nor is it worth a last look.
        sys.exit(code)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
