"""Signatures that are only lists of genes: one list, columns of genes up and down, or a GMT file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

import numpy as np
import pandas as pd

from phenolake.errors import InputError
from phenolake.io.files import open_text
from phenolake.io.genes.gene_list import gene_list_table, read_gene_list
from phenolake.io.genes.gmt import read_gmt
from phenolake.io.inputs import Input, as_input
from phenolake.io.signatures.directions import HEADING, split_directions
from phenolake.io.types import Account, Signatures, Source

Members: TypeAlias = Mapping[float, np.ndarray]
"""One signature's genes, under 1 for up, -1 for down, or NaN where the direction is not given."""

_LISTS_AT_ONCE = 256
_GROUPS = re.compile(r"cluster|group|signature|contrast|comparison|module|cell.?type|gene.?set|list", re.I)
_MOST_GROUPS = 100
_GMT_LINES_SEEN = 20
_FEWEST_GMT_CELLS = 7


def is_gmt(source: Input) -> bool:
    """By its ending or, as a pipe has none, by wide lines whose second cells are all links, blank or directions."""
    if source.kind != "table":
        return False
    if re.search(r"\.gmt(\.(gz|bz2|xz))?$", source.name, re.I):
        return True
    with open_text(source) as stream:
        lines = [line.rstrip().split("\t") for line in islice(stream, _GMT_LINES_SEEN) if line.strip()]
    if not lines or min(map(len, lines)) < _FEWEST_GMT_CELLS or not all(cells[0] for cells in lines):
        return False
    is_ragged = len({len(cells) for cells in lines[1:]}) > 3 and not any("" in cells[2:] for cells in lines)
    return is_ragged or all(re.fullmatch(rf"|na|http.*|{HEADING}", cells[1], re.I) for cells in lines)


def read_gmt_lists(source: Source) -> Iterator[Signatures]:
    """Sets such as X_UP and X_DN are the two halves of one signature, X."""
    sets = read_gmt(source)
    described = zip(sets.set_ids, sets.names, strict=True)
    titles = {set_id: name for set_id, name in described if name != set_id and split_directions([name])[0][0]}
    yield from _paired(dict(zip(sets.set_ids, sets.members, strict=True)), as_input(source), titles)


def read_lists(source: Input, no_statistics: InputError) -> Iterator[Signatures]:
    """A table of nothing but genes. `no_statistics` is the error for one that is something else."""
    frame, genes = gene_list_table(source, _names_lists)
    names, columns = list(frame.columns), [column[column != ""] for _, column in frame.items()]
    directed = [place for place, (_, sign) in enumerate(split_directions(names)) if sign in (1, -1)]
    numbers = [
        pd.to_numeric(cells, errors="coerce") for place, cells in enumerate(columns) if place not in genes
    ]
    if len(names) > 1 and directed and not genes:
        sets = {names[place]: columns[place] for place in directed}
    elif len(names) > 1 and any(
        cells.notna().mean() > 0.5 and cells.nunique() > _MOST_GROUPS for cells in numbers
    ):
        raise no_statistics
    elif genes and (group := source.group_column or next(filter(_GROUPS.fullmatch, names), None)) in names:
        sets = dict(list(columns[genes[0]].groupby(frame.iloc[:, names.index(group)], sort=False)))
    elif len(names) > 1 and all(names) and not genes:
        sets = dict(zip(names, columns, strict=True))
    else:
        sets = _sections(columns[genes[0] if genes else 0], names[0] if directed and not genes else "")
    if not any(map(len, sets.values())):
        raise InputError(f"{source.name}: the list has no genes.")
    yield from _paired({name: cells.unique() for name, cells in sets.items()}, source)


def listed_genes(source: Source) -> np.ndarray:
    return next(filter(len, read_gene_list(source)))


def signatures_of(
    lists: Mapping[str, Members], source: str, titles: Mapping[str, str] | None = None
) -> Signatures:
    """Each listed gene has a p of 0. One that is listed both up and down has an effect of 0."""
    sides = [(row, sign, genes) for row, own in enumerate(lists.values()) for sign, genes in own.items()]
    columns, gene_ids = pd.factorize(np.concatenate([np.empty(0, object), *(genes for *_, genes in sides)]))
    if not len(gene_ids):
        raise InputError(f"{source}: the list has no genes.")
    rows, signs = (
        np.repeat([side[part] for side in sides], [len(side[2]) for side in sides]) for part in (0, 1)
    )
    p, effect = (
        np.full((len(lists), len(gene_ids)), np.nan),
        np.zeros((len(lists), len(gene_ids)), np.float32),
    )
    p[rows, columns] = 0
    np.add.at(effect, (rows, columns), signs)
    effect[np.isnan(p)] = np.nan
    described = pd.DataFrame({"signature_id": list(lists)}, dtype=object)
    if titles:
        described["name"] = [titles.get(name, "") for name in lists]
    counts = {
        "up": (effect > 0).sum(),
        "down": (effect < 0).sum(),
        "both ways, left out": (effect == 0).sum(),
    }
    note = (
        ", ".join(f"{count:,} {way}" for way, count in counts.items() if count)
        if len(lists) == 1
        else "lists"
    )
    return Signatures(
        described, gene_ids, p, effect, account=Account(source, notes=[note or "a list without directions"])
    )


def _paired(
    sets: Mapping[str, np.ndarray], source: Input, titles: Mapping[str, str] | None = None
) -> Iterator[Signatures]:
    lists: dict[str, dict[float, np.ndarray]] = {}
    named: dict[str, str] = {}
    for (set_id, genes), (name, sign) in zip(sets.items(), split_directions(list(sets)), strict=True):
        name = name or source.stem
        if sign in lists.get(name, ()) or (name in sets and name != set_id and set_id):
            name = set_id
        lists.setdefault(name, {})[sign] = genes
        if titles and set_id in titles:
            named.setdefault(name, titles[set_id])
    names = list(lists)
    for start in range(0, len(names), _LISTS_AT_ONCE):
        batch = {name: lists[name] for name in names[start : start + _LISTS_AT_ONCE]}
        yield signatures_of(batch, source.name, named)


def _sections(cells: pd.Series, first_title: str) -> dict[str, pd.Series]:
    """One column, in which the words up and down may head their genes."""
    is_title = cells.str.fullmatch(rf"[\W_]*{HEADING}\W*", case=False)
    titles = np.array([first_title, *cells[is_title].str.strip("#>[]: ")], object)[is_title.cumsum()]
    return dict(list(cells[~is_title].groupby(titles[~is_title], sort=False)))


def _names_lists(row: Sequence[str]) -> bool:
    has_groups = len(row) > 1 and any(map(_GROUPS.match, row))
    return has_groups or any(sign in (1, -1) for _, sign in split_directions(row))
