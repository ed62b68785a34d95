"""Record what the real Paddle gives for the cases of some areas, or of all."""

import json
import sys

import paddle
from tests.reference.paddle import AREAS, FOLDER, cases_of, run

for area in sys.argv[1:] or AREAS:
    lines = [
        f"{json.dumps(name)}:{json.dumps(run(case, paddle), separators=(',', ':'))}"
        for name, case in cases_of(area).items()
    ]
    text = f'{{"paddle":"{paddle.__version__}","cases":{{\n' + ",\n".join(lines) + "\n}}\n"
    (FOLDER / f"{area}.json").write_text(text, "utf-8")
