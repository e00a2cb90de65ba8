"""The `hookline` command."""

import gc
import sys


def main() -> None:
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
