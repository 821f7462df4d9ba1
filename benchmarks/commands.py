"""Every query command from a cold start, on small and large inputs, against importing numpy, pandas and pyarrow.

python -m benchmarks.commands LAKE [WORD...]

LAKE is built from the atlas's sources, with one screen added. Each command runs on it and, if a pack can answer, on
the atlas. With WORDs, only the commands that hold one of them are timed.
"""

import argparse
import multiprocessing
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import PHENOLAKE

IMPORTS = [sys.executable, "-c", "import numpy, pandas, pyarrow"]
MANY_SAMPLES, MANY_SIGNATURES = 500, 50
ON_BOTH = """
markers kidney
markers kidney --not-in heart,liver,brain
markers 'colorectal cancer'
markers 'colorectal cancer' --top 0
markers 'colorectal cancer' --top 3 --figure forest.png
markers 'colorectal cancer' --gene CLEC3B --by-series
markers kidny
gene UMOD
gene UMOD --figure gene.png
gene UMODD
network
network --all --figure network.png
landscape
landscape samples.tsv --figure landscape.png
roc
label tumours.tsv --summary
label samples.tsv --summary
label tumours.tsv --report label.html
label samples.tsv --report label.html
qc tumours.tsv
qc samples.tsv
qc samples.tsv --report qc.html
inspect tumours.tsv
inspect samples.tsv
annotate text.tsv
annotate texts.tsv
search signature.tsv
search signatures.tsv --top 20
search signature.tsv --report search.html
compare signature.tsv signature.tsv
explain signature.tsv DB01234
explain signature.tsv DB01234 --figure explain.png
"""
ON_THE_ATLAS = """
enrich --list genes.txt
enrich signature.tsv
enrich signature.tsv DB01234
example tumours
credits
signature airway.tsv --sheet airway-sheet.tsv
signature samples.tsv --sheet halves.tsv
consensus signatures.tsv
normalize arrays --cdf arrays
"""
ON_THE_LAKE = """
markers kidney --top 0
markers kidney --specific
markers 'breast cancer' --within cancer
markers 'rheumatoid arthritis' --versus osteoarthritis
gene UMOD --method localization
marker-set kidney
marker-set 'breast cancer' --within cancer
t-test kidney
t-test 'breast cancer' --within cancer
t-test kidney --subsampled --runs 10
landscape --without brain
roc kidney liver --figure roc.png
screen
screen --top 0
thinning --share 0.5
extract liver --out liver.h5ad
extract brain --out brain.tsv
status
status --flags
verify
export parquet --table identities
export parquet
export duckdb:///lake.duckdb
pack lake.pack
"""
_WRITTEN_ANEW = ("parquet", "lake.duckdb")
_LONG_SECONDS = 2.0


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float


def write_inputs(location: Path, data: Path, folder: Path) -> None:
    """The atlas's examples; many of the lake's own samples and signatures; and GEO's descriptions."""
    import numpy as np
    import pandas as pd

    import phenolake

    def save(table: pd.DataFrame, name: str) -> None:
        table.to_csv(folder / name, sep="\t", index=False, float_format="%.5g")

    for name in ("tumours", "airway", "airway-sheet"):
        save(phenolake.example(name), f"{name}.tsv")
    save(phenolake.example("airway-signature"), "signature.tsv")
    lake = phenolake.open_lake(location)
    (folder / "genes.txt").write_text("\n".join(lake.markers("liver", top=100)["symbol"]))

    cohort = lake.extract(["brain", "blood", "liver", "kidney", "lung", "breast"], values="ranks")
    values = cohort[np.linspace(0, cohort.n_obs - 1, MANY_SAMPLES).astype(int)].to_df().T * 15
    save(values.dropna(how="all").rename_axis("gene").reset_index(), "samples.tsv")
    groups = np.resize(["case", "control"], MANY_SAMPLES)
    save(pd.DataFrame({"sample": values.columns, "group": groups}), "halves.tsv")

    ids = lake.table("signature_index", ["signature_id"], {"library": "stargeo"})["signature_id"]
    signatures = [
        pd.DataFrame({"signature": name, "gene": one.gene_ids, "logFC": one.effect[0], "p": one.p[0]})
        for name in ids[:MANY_SIGNATURES]
        if (one := lake.signature(name, "stargeo"))
    ]
    save(pd.concat(signatures).dropna(), "signatures.tsv")

    text = pd.read_csv(data / "text_labels/tissue.tsv.gz", sep="\t", dtype=str).drop(columns="term")
    save(text[:20], "text.tsv")
    save(text, "texts.tsv")
    shutil.copytree(data / "formats/cel/ascii", folder / "arrays")


def cost_of(command: list[str], folder: Path) -> Cost:
    """The cheapest of three runs, or one run if it is long. The nearest names to a misspelt one are an answer too."""
    costs: list[Cost] = []
    while len(costs) < 3 and not (costs and costs[0].cpu_seconds > _LONG_SECONDS):
        with tempfile.TemporaryFile() as errors:
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            errors.seek(0)
            if process.returncode and "earest" not in (message := errors.read().decode()):
                raise RuntimeError(message.strip().rpartition("\n")[2])
        costs.append(Cost(used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3))
        for name in _WRITTEN_ANEW:
            shutil.rmtree(folder / name) if (folder / name).is_dir() else (folder / name).unlink(
                missing_ok=True
            )
    return min(costs)


def cell(command: str, lake: Path | str, folder: Path) -> str:
    """The imports are timed again beside each command, so that a change in the machine's load reaches both."""
    is_lakeless = command.split()[0] in ("signature", "consensus", "normalize")
    try:
        cost = cost_of(
            [*PHENOLAKE, *shlex.split(command), *([] if is_lakeless else ["--lake", str(lake)])], folder
        )
    except RuntimeError as error:
        return f"failed: {error}"
    imports = cost_of(IMPORTS, folder)
    return (
        f"{cost.cpu_seconds:.2f} s, {cost.cpu_seconds / imports.cpu_seconds:.1f} x; {cost.megabytes:.0f} MB"
    )


def add_sources(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("lake", type=Path)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="for text and CEL files")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_sources(parser)
    parser.add_argument("words", nargs="*")
    options = parser.parse_intermixed_args()
    lake, failed = options.lake.resolve(), False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own: Linux counts a parent's peak memory as its child's.
        writing = multiprocessing.Process(target=write_inputs, args=(lake, options.data, folder))
        writing.start()
        writing.join()
        if writing.exitcode:
            return 1
        imports = cost_of(IMPORTS, folder)
        print(f"The imports take {imports.cpu_seconds:.2f} CPU seconds and {imports.megabytes:.0f} MB.\n")
        print("| Command | Atlas | Lake |\n|---|---|---|")
        for lines, lakes in (
            (ON_BOTH, ("atlas", lake)),
            (ON_THE_ATLAS, ("atlas", "")),
            (ON_THE_LAKE, ("", lake)),
        ):
            for command in lines.strip().splitlines():
                if not options.words or any(word in command for word in options.words):
                    cells = [each and cell(command, each, folder) for each in lakes]
                    print(f"| `{command}` | {' | '.join(cells)} |", flush=True)
                    failed |= any(each.startswith("failed") for each in cells)
    return failed


if __name__ == "__main__":
    sys.exit(main())
