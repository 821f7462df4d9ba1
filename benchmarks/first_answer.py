"""How long a first answer from the atlas takes by the clock, against importing numpy, pandas and pyarrow."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import PHENOLAKE, measure, report

_ROUNDS = 11


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = {name: Path(folder, f"{name}.tsv") for name in ("tumours", "airway", "airway-signature")}
        for name, path in files.items():
            path.write_bytes(
                subprocess.run([*PHENOLAKE, "example", name], capture_output=True, check=True).stdout
            )
        queries = {
            "label, 4 samples": ["label", files["tumours"], "--summary"],
            "label --calls, 4 samples": ["label", files["tumours"], "--calls"],
            "label, 8 samples of counts": ["label", files["airway"], "--summary"],
            "markers": ["markers", "kidney"],
            "gene": ["gene", "UMOD"],
            "search": ["search", files["airway-signature"]],
            "qc, 4 samples": ["qc", files["tumours"]],
        }
        commands = [
            [sys.executable, "-c", "import numpy, pandas, pyarrow"],
            *([*PHENOLAKE, *query, "--lake=atlas"] for query in queries.values()),
        ]
        # In turns, so that a slow spell of the machine falls on all alike.
        rounds = [[measure(command).seconds for command in commands] for _ in range(_ROUNDS)]
    imports, *best = map(min, zip(*rounds, strict=True))
    for name, seconds in zip(queries, best, strict=True):
        report(name, seconds, "the imports", imports)


if __name__ == "__main__":
    main()
