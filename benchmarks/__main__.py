"""Times every feature through Python, the command and the browser, on freshly seeded studies of three sizes."""

import argparse
import secrets
import tempfile
from pathlib import Path

from benchmarks import browser, importing, load, models, peers, sampling, trials

PARTS = {part.__name__.partition(".")[2]: part for part in (sampling, models, trials, importing, browser, load, peers)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1, 10], help="multiples of the papers' sizes")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    arguments = parser.parse_args()
    print("Seed", arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        for part in arguments.parts:
            print(f"\n{PARTS[part].__doc__}", flush=True)
            PARTS[part].run(Path(folder), arguments.scales, arguments.seed)
