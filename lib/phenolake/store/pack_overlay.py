"""A lake whose reference is a pack: it keeps a copy of the file, and reads the pack's fitted steps as its own."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from phenolake.store.manifest import Manifest, Part
from phenolake.store.pack import PackStorage
from phenolake.store.storage import Storage

REFERENCE_PACK = "reference_pack"
"""The step, and the name under which its one part saves the pack's bytes."""
_IN_PACK = "pack:"


@dataclass(frozen=True)
class OverlayStorage(Storage):
    """It pickles small, so tasks carry it."""

    pack_file: str = field(kw_only=True)

    @property
    def pack(self) -> PackStorage:
        return _stored_pack(Storage(self.root), self.pack_file)

    def exists(self, path: str) -> bool:
        return self.pack.exists(member) if (member := _member(path)) else super().exists(path)

    def open(self, path: str) -> pa.NativeFile:
        return self.pack.open(member) if (member := _member(path)) else super().open(path)

    def array(self, path: str, rows: slice = slice(None)) -> np.ndarray:
        return self.pack.array(member, rows) if (member := _member(path)) else super().array(path, rows)


@dataclass
class _OverlayManifest(Manifest):
    storage: OverlayStorage = field(kw_only=True)
    borrowed: frozenset[str] = field(kw_only=True)

    def parts(self, step: str) -> list[Part]:
        if step not in self.borrowed:
            return super().parts(step)
        return [
            replace(part, files=_marked(part.files), saved=_marked(part.saved))
            for part in self.storage.pack.manifest().parts(step)
        ]


def with_reference_pack(storage: Storage, manifest: Manifest) -> tuple[Storage, Manifest]:
    """What a snapshot of this release reads. They are unchanged where the release has its own reference."""
    for part in manifest.parts(REFERENCE_PACK):
        storage = OverlayStorage(storage.root, pack_file=part.saved[REFERENCE_PACK])
        borrowed = frozenset(part.value["steps"])
        manifest = _OverlayManifest(manifest.jobs, manifest.sources, storage=storage, borrowed=borrowed)
    return storage, manifest


@lru_cache(maxsize=2)
def _stored_pack(storage: Storage, path: str) -> PackStorage:
    copy = pa.BufferOutputStream()
    copy.write(storage.array(path))
    return PackStorage.of(REFERENCE_PACK, copy.getvalue())


def _member(path: str) -> str:
    return path.removeprefix(_IN_PACK) if path.startswith(_IN_PACK) else ""


def _marked(paths: dict[str, str]) -> dict[str, str]:
    return {name: _IN_PACK + path for name, path in paths.items()}
