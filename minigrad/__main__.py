"""``python -m minigrad`` is the ``minigrad`` command."""

import os
import sys

if __name__ == "__main__":
    # With -m, a student's csv.py in the current folder would hide Python's own, here and in every
    # process that this one starts. So that folder goes last, unless minigrad itself came from it.
    # `minigrad run` puts the script's folder in its place.
    home = os.path.dirname(os.path.dirname(__file__))
    if sys.path[0] == os.getcwd() != home and sys.argv[1:2] != ["run"]:
        sys.path.append(sys.path.pop(0))

    from minigrad.cli import main

    raise SystemExit(main())
