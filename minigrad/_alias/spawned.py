"""What a process that multiprocessing spawns runs in place of a script that Python cannot read.

It would otherwise fail on the script's encoding, and a Pool would start it again for ever.
"""

import os

SCRIPT, ENCODING = "_MINIGRAD_SCRIPT", "_MINIGRAD_SCRIPT_ENCODING"  # variables of the environment


def _run(namespace: dict[str, object]) -> None:
    import sys

    from minigrad._files import read_text

    file = namespace["__file__"] = sys.argv[0] = os.environ[SCRIPT]
    source = read_text(file, encoding=os.environ[ENCODING])
    exec(compile(source, file, "exec"), namespace)


if __name__ == "__mp_main__":
    _run(globals())
