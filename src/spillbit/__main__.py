"""The program `spillbit`: the command line, in a process of its own."""

import gc

_NEW_OBJECTS_PER_COLLECTION = 500_000


def run() -> None:
    """Most objects come from imports and live to the end, so the collector seldom looks, and not at all at exit."""
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    from spillbit.cli import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
