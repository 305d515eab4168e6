"""The `metaevo` command."""

import gc


def run() -> int:
    # Most of a short command's time goes on imports, whose objects all stay alive: collecting among them is wasted.
    gc.set_threshold(200_000)
    from metaevo.cli import main

    try:
        return main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    raise SystemExit(run())
