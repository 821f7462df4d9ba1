"""What the explorer's pages ask its server, on real data, with small and large uploads.

python -m benchmarks.web_requests LAKE

LAKE is as for benchmarks.commands. Each request is timed on it and on the atlas, the first time and when repeated.
"""

import argparse
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.commands import add_sources, write_inputs
from benchmarks.web import Server, serving

REQUESTS = """
overview
find?q=kid
concept?id=kidney
concept?id=colorectal cancer
concept?id=neoplasm&top=0&download=markers
effects?id=colorectal cancer&gene=CLEC3B&gene=GLTP
gene?id=UMOD
network
landscape
examples?name=tumours
extract?id=liver
label file=tumours.tsv
label file=samples.tsv
label/report file=tumours.tsv
label/report file=samples.tsv
factors file=samples.tsv sheet=halves.tsv
signature file=airway.tsv sheet=airway-sheet.tsv
signature file=samples.tsv sheet=halves.tsv
search file=signature.tsv
search/report file=signature.tsv
match?reference_id=DB01234 file=signature.tsv
"""


def cell(server: Server, request: str, folder: Path) -> str:
    address, is_upload, rest = request.partition(" file=")
    uploads = (field.split("=") for field in f"file={rest}".split() if is_upload)
    files = {field: (name, (folder / name).read_bytes()) for field, name in uploads}
    seconds = []
    for _ in range(3):
        before = server.cpu_seconds()
        answer = httpx.request(
            "POST" if files else "GET", f"{server.url}api/{address}", files=files, timeout=300
        )
        if answer.status_code == 400 and "does not hold" in answer.text:
            return ""
        answer.raise_for_status()
        seconds.append(server.cpu_seconds() - before)
    return f"{seconds[0]:.2f} s, then {min(seconds[1:]):.2f} s"


def wait_until_warm(server: Server) -> None:
    before = -1.0
    while (now := server.cpu_seconds()) - before > 0.02:
        before = now
        time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_sources(parser)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        serving(Path("atlas")) as atlas,
        serving(options.lake) as lake,
    ):
        write_inputs(options.lake, options.data, Path(name))
        for server in (atlas, lake):
            wait_until_warm(server)
        print("| Request | Atlas | Lake |\n|---|---|---|")
        print(f"| Starting and warming up | {atlas.cpu_seconds():.1f} s | {lake.cpu_seconds():.1f} s |")
        for request in REQUESTS.strip().splitlines():
            cells = [cell(server, request, Path(name)) for server in (atlas, lake)]
            print(f"| `{request}` | {' | '.join(cells)} |", flush=True)
        print(f"| Memory at the end | {atlas.own_megabytes():.0f} MB | {lake.own_megabytes():.0f} MB |")


if __name__ == "__main__":
    main()
