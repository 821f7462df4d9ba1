"""Several ontologies as one graph of concepts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from phenolake.text.kinds import OTHER, assign_kinds
from phenolake_schemas.terms import TERMS

_LISTS = ("parents", "part_of", "synonyms", "loose_synonyms", "alt_ids", "replaced_by")
_ID_SPELLING = re.compile(r"(?:https?://\S*/)?([A-Za-z]+)\s*[_:]\s*(\w+)")


def merge_terms(tables: Iterable[pa.Table]) -> pa.Table:
    """Return one row per concept, sorted, with `kind` set and undeclared parents dropped.

    A term's own ontology decides its name and whether it is obsolete; edges and synonyms are pooled.
    """
    copies = defaultdict(list)
    for table in tables:
        for row in table.to_pylist():
            copies[row["concept_id"]].append(row)
    rows = {concept_id: _merged(copies[concept_id]) for concept_id in sorted(copies)}
    assign_kinds(rows)
    current = {alt: concept_id for concept_id, row in rows.items() for alt in row["alt_ids"]}
    for concept_id, row in rows.items():
        if not row["obsolete"]:
            current[concept_id] = concept_id
    for concept_id, row in rows.items():
        if row["obsolete"] and len(row["replaced_by"]) == 1 and row["replaced_by"][0] in current:
            current.setdefault(concept_id, current[row["replaced_by"][0]])
    for concept_id, row in rows.items():
        for edges in ("parents", "part_of"):
            targets = () if row["obsolete"] else row[edges]
            row[edges] = sorted({current[target] for target in targets if target in current} - {concept_id})
    return pa.Table.from_pylist(list(rows.values()), TERMS.schema)


def _merged(copies: list[dict[str, Any]]) -> dict[str, Any]:
    row = min(copies, key=lambda c: (not c["name"], c["imported"], not c["obsolete"], c["name"], c["kind"]))
    pooled = {column: sorted({item for copy in copies for item in copy[column]}) for column in _LISTS}
    return {**row, **pooled, "name": row["name"] or row["concept_id"]}


def _owners(spellings: pa.Array, concept_ids: pa.Array) -> dict[str, list[str]]:
    owners = defaultdict(list)
    for spelling, concept_id in zip(spellings.to_pylist(), concept_ids.to_pylist(), strict=True):
        owners[spelling.casefold()].append(concept_id)
    return dict(owners)


class Ontology:
    """Look-ups over the table that `merge_terms` returns. Each index is made when first used."""

    def __init__(self, terms: pa.Table) -> None:
        self.terms = terms
        self._ids: list[str] = terms["concept_id"].to_pylist()
        self._ancestors: dict[str, frozenset[str]] = {}

    def __contains__(self, concept_id: str) -> bool:
        return concept_id in self._names

    def name(self, concept_id: str) -> str:
        return self._names.get(concept_id, concept_id)

    def kind(self, concept_id: str) -> str:
        return self._kinds.get(concept_id, OTHER)

    def parents(self, concept_id: str) -> list[str]:
        return self._parents.get(concept_id, [])

    def ancestors(self, concept_id: str) -> frozenset[str]:
        """Everything that the concept is a kind of or a part of, itself excepted."""
        if concept_id not in self._ancestors:
            found: set[str] = set()
            waiting = list(self.parents(concept_id))
            while waiting:
                parent = waiting.pop()
                if parent not in found:
                    found.add(parent)
                    if parent in self._ancestors:
                        found |= self._ancestors[parent]
                    else:
                        waiting += self.parents(parent)
            self._ancestors[concept_id] = frozenset(found - {concept_id})
        return self._ancestors[concept_id]

    def resolve(self, id_or_name: str) -> str | None:
        """The live concept behind an id, a former id, a name or an exact synonym of one concept only."""
        text = " ".join(id_or_name.split())
        if text in self._live:
            return text
        spelled = _ID_SPELLING.fullmatch(text)
        for key in (text, f"{spelled[1]}:{spelled[2]}" if spelled else text):
            if key.casefold() in self._by_id:
                return self._follow(self._by_id[key.casefold()])
        if named := self._by_name.get(text.casefold()):
            return min(named, key=self.preference)
        ranks = sorted(set(map(self.preference, self._by_synonym.get(text.casefold(), ()))))
        return ranks[0][-1] if len(ranks) == 1 or (ranks and ranks[0][:2] < ranks[1][:2]) else None

    def _follow(self, concept_id: str) -> str | None:
        seen = set()
        while concept_id not in self._live:
            successors = self._replacements.get(concept_id, [])
            if len(successors) != 1 or concept_id in seen:
                return None
            seen.add(concept_id)
            concept_id = self._by_id.get(successors[0].casefold(), "")
        return concept_id

    def _column(self, name: str) -> dict[str, Any]:
        return dict(zip(self._ids, self.terms[name].to_pylist(), strict=True))

    @cached_property
    def _names(self) -> dict[str, str]:
        return self._column("name")

    @cached_property
    def _kinds(self) -> dict[str, str]:
        return self._column("kind")

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        return self._column("parents")

    @cached_property
    def _replacements(self) -> dict[str, list[str]]:
        return self._column("replaced_by")

    @cached_property
    def _live(self) -> frozenset[str]:
        return frozenset(concept_id for concept_id, gone in self._column("obsolete").items() if not gone)

    @cached_property
    def _by_id(self) -> dict[str, str]:
        alt_ids = self._column("alt_ids")
        live = sorted(self._live)
        return (
            {concept_id.casefold(): concept_id for concept_id in self._ids}
            | {alt.casefold(): concept_id for concept_id in live for alt in alt_ids[concept_id]}
            | {concept_id.casefold(): concept_id for concept_id in live}
        )

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        live = self.terms.select(["concept_id", "name"]).filter(pc.invert(self.terms["obsolete"]))
        return _owners(live["name"], live["concept_id"])

    @cached_property
    def _by_synonym(self) -> dict[str, list[str]]:
        is_label = pc.and_not(pc.not_equal(self.terms["kind"], OTHER), self.terms["obsolete"])
        ids, synonyms = (
            self.terms[name].filter(is_label).combine_chunks() for name in ("concept_id", "synonyms")
        )
        return _owners(synonyms.flatten(), ids.take(pc.list_parent_indices(synonyms)))

    def preference(self, concept_id: str) -> tuple[bool, bool, str]:
        """Sorts the concepts that share a name, so that Uberon, CL and MONDO come first."""
        standard = concept_id.startswith(("UBERON:", "CL:", "MONDO:"))
        return self.kind(concept_id) == OTHER, not standard, concept_id
