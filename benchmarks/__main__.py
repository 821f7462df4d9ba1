"""Every speed benchmark in turn, each beside its baseline, mostly on simulated data. It takes over an hour.

uv run --group peers python -m benchmarks [DIR]      DIR needs about 60 GB
"""

import argparse
import subprocess
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", default=Path("benchmark-data"))
    folder = parser.parse_args().folder
    paper = folder / "paper"
    benchmarks = {
        "enrichment": [],
        "localization": [],
        "grs": [],
        "annotator": [],
        "affymetrix": [],
        "first_answer": [],
        "rebuild": [paper],
        "labelling": [paper],
        "search": [folder / "search"],
        "screens": ["speed", folder / "screens"],
        "large_library": [folder / "library"],
        "web": [paper / "lake"],
        "web_growth": [folder / "web"],
        "reading": [],
        "large_inputs": [],
        "signature": [],
        "qc": [],
        "resume": [paper],
        "growth": [folder / "growth"],
        "scaling": [folder / "scaling"],
    }
    failed = []
    for name, arguments in benchmarks.items():
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments]).returncode:
            failed.append(name)
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
