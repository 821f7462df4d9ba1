"""One HTML file to send to a colleague. It has no scripts, and loads nothing."""

import base64
import io
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import pandas as pd

from phenolake.errors import InputError
from phenolake.io import accounts
from phenolake.io.files import source_name
from phenolake.io.output import write_tsv
from phenolake.io.types import Source
from phenolake.labelling.labelled import Labelled
from phenolake.lake.facade import Lake
from phenolake.plots.explain import explain_figure
from phenolake.plots.landscape import plot_landscape
from phenolake.plots.matches import plot_matches
from phenolake.plots.style import as_png
from phenolake.signatures.kernels.methods import DEFAULT_METHOD
from phenolake.signatures.queries import Signature, one_signature, title_of
from phenolake.signatures.search import search
from phenolake.web.notes import collected_notes
from phenolake.web.sample_results import label_results
from phenolake.web.search_results import by_direction, match_results
from phenolake.web.wording import as_stem, for_browser

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from phenolake.io.expression.reading import Cdfs

_FOLDER = Path(__file__).parent
_SAMPLES_IN_DETAIL = 50
_EVIDENCE = ("rivals", "neighbors", "genes")
_HITS_SHOWN = 20
_HITS_IN_A_DOWNLOAD = 1000
_HITS_EXPLAINED = 2


class LabelReport(NamedTuple):
    html: str
    batches: list[Labelled]
    """For further answers, without reading the file again."""
    read: list[str]
    notes: list[str]


def label_report(
    lake: Lake, source: Source, cdf: "Cdfs" = (), sheet: Source | None = None, most_samples: int | None = None
) -> LabelReport:
    """A row for each sample, then its calls and place in the landscape, with the evidence for the first 50."""
    with collected_notes() as notes, accounts.collected() as read:
        tables, verdict, batches = label_results(lake, source, cdf, sheet, most_samples=most_samples)
    picture = _picture(plot_landscape(tables.pop("landscape"), ""))
    details = {
        sample: {name: tables[name][tables[name]["sample_id"] == sample] for name in _EVIDENCE}
        for sample in tables["summary"]["sample_id"][:_SAMPLES_IN_DETAIL]
    }
    content = {"verdict": verdict, "picture": picture, "details": details, "read": read, **tables}
    return LabelReport(
        _render("label.html", lake, source_name(source), notes, **content), batches, read, notes
    )


def search_report(lake: Lake, source: Signature | None, top: int | None = None, **options: Any) -> str:
    """The best mimics and reversals, with the genes and gene sets behind the first. Options are `search`'s."""
    with collected_notes() as notes, accounts.collected() as read:
        kept, is_cut = top or _HITS_IN_A_DOWNLOAD, not options.get("roll_up")
        found = search(lake, source, top=kept if is_cut else None, each_direction=is_cut, **options)
        tables = by_direction(found)
        # Several queries' rows are cut without being counted.
        counts = found.attrs.get("counts", [(0 if is_cut else len(rows),) for rows in tables.values()])
        totals = {name: count[0] for name, count in zip(tables, counts, strict=True)}
        tables = {name: rows for name, rows in tables.items() if len(rows)}
        explained = []
        if len(found) and is_cut:
            first = found["query_id"].iat[0]
            query = (
                lake.signature(options["signature_id"], options.get("query_library"))
                if source is None
                else one_signature(source, first)
            )
            for rows in tables.values():
                scored = rows[rows["query_id"] == first].dropna(subset="match")
                for hit in scored.head(min(_HITS_EXPLAINED, top or _HITS_EXPLAINED)).itertuples():
                    why = match_results(
                        lake, query, lake.signature(hit.reference_id, hit.library), _HITS_SHOWN
                    )
                    explained.append({"hit": hit, "picture": _picture(explain_figure(why["genes"])), **why})
    return _render(
        "search.html",
        lake,
        options["signature_id"] if source is None else title_of(source),
        notes,
        is_file=source is not None,
        read=read[:1],
        tables=tables,
        shown=top or _HITS_SHOWN,
        kept=kept,
        totals=totals,
        picture=_picture(plot_matches(found[: top or None])) if len(found) else None,
        explained=explained,
        options={
            k: v for k, v in options.items() if v not in (None, {}, [], DEFAULT_METHOD) and v is not False
        },
    )


def save_report(report: str, path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report's name must end in .html.")
    path.write_text(report, encoding="utf-8")


def _render(
    template: str,
    lake: Lake,
    source: str,
    notes: list[str],
    is_file: bool = True,
    read: Sequence[str] = (),
    **content: Any,
) -> str:
    # The sender's folders are no business of the reader's.
    name = Path(source).name if is_file else source
    return (
        _templates()
        .get_template(template)
        .render(
            name=name,
            notes=[for_browser(note.replace(source, name)) for note in notes],
            read=[for_browser(line.replace(source, name)) for line in read],
            reference=lake.description,
            today=datetime.now(UTC).date(),
            **content,
        )
    )


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader([_FOLDER / "templates", _FOLDER / "static"]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["columns"] = json.loads((_FOLDER / "static" / "columns.json").read_text("utf-8"))
    templates.filters |= {"cell": _cell, "as_download": _as_download, "as_stem": as_stem}
    return templates


def _cell(value: Any, kind: str = "text") -> str:
    """As static/format.js writes it."""
    if pd.isna(value):
        return ""
    match kind:
        case "count":
            return f"{value:,.0f}"
        case "number" | "bar":
            return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"
        case "share" | "rate":
            return f"{value:.{0 if value >= 0.1 or not value else 1 if value >= 0.001 else 3}%}"
        case "p":
            return "< 1e-300" if value < 1e-300 else f"{value:.1e}" if value < 0.001 else f"{value:.2g}"
        case "probability":
            return "< 1%" if value < 0.005 else "> 99%" if value >= 0.995 else f"{value:.0%}"
        case "part":
            return f"{value:.4f}"
        case "list":
            return value.replace("|", ", ")
        case "word":
            return value.replace("_", " ")
    return str(value)


def _as_download(rows: pd.DataFrame) -> str:
    write_tsv(rows, content := io.BytesIO())
    return _data_url("text/tab-separated-values", content.getvalue())


def _picture(figure: "Figure") -> str:
    return _data_url("image/png", as_png(figure))


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
