"""Reading a pack: some of a release's parts in one checksummed file. docs/methods/packs.md gives the format."""

import json
import math
import struct
import zipfile
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.fs as pafs
import xxhash

from phenolake.errors import InputError
from phenolake.store.locations import filesystem_of, is_url
from phenolake.store.manifest import JobRecord, Manifest, Part
from phenolake.store.storage import Storage

if TYPE_CHECKING:
    from phenolake.store.snapshot import Snapshot

PACK_FORMAT = 1
INDEX = "pack.json"
SEAL = b"phenolake pack xxh3-128 "
"""The zip's comment: these words, then the checksum of every byte before it."""
CHECKSUM_DIGITS = 32
_ZIP_HEADER_BYTES = 30
"""Before each member's name. They end with the lengths of that name and of an extra field."""
_VALUES_IN_CACHE = 1 << 15
ATLAS = "atlas"
ATLAS_FILE = Path(__file__).parents[1] / "atlas" / "atlas.pack"


class NotInPack(InputError):
    """A query needs something that the lake had and its pack leaves out."""


@dataclass
class PackManifest(Manifest):
    """What a pack leaves out is refused, where a plain manifest would give no rows."""

    title: str = ""
    steps_left_out: frozenset[str] = frozenset()
    tables_left_out: frozenset[str] = frozenset()

    def parts(self, step: str) -> list[Part]:
        if step in self.steps_left_out:
            raise _lacking(self.title, f"the lake's `{step}`")
        return super().parts(step)

    def files(self, table_name: str) -> list[str]:
        if table_name in self.tables_left_out:
            raise _lacking(self.title, f"the table `{table_name}`")
        return super().files(table_name)


@dataclass(frozen=True)
class PackStorage(Storage):
    """A pack's members, read like a lake's files. The file is read and checked once, and unpacked on demand."""

    checksum: str = field(kw_only=True)
    index: dict[str, Any] = field(kw_only=True, compare=False, repr=False)
    content: pa.Buffer = field(kw_only=True, compare=False, repr=False)
    """In Arrow's own memory: if one of its threads frees Python's bytes as Python exits, the process can abort."""
    _members: zipfile.ZipFile = field(kw_only=True, compare=False, repr=False)
    _arrays: dict[str, np.ndarray] = field(default_factory=dict, kw_only=True, compare=False, repr=False)
    _columns: dict[str, pa.ChunkedArray] = field(
        default_factory=dict, kw_only=True, compare=False, repr=False
    )

    @classmethod
    def of(cls, root: str, content: pa.Buffer) -> "PackStorage":
        checksum = _checked(root, content)
        try:
            members = zipfile.ZipFile(pa.BufferReader(content))
            index = json.loads(members.read(INDEX))
            version = int(index["format"])
        except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
            raise InputError(f"{root} is not a pack that `phenolake pack` wrote: {error}") from None
        if version > PACK_FORMAT:
            raise InputError(
                f"{root} is a pack of format {version}, and this Phenolake reads up to {PACK_FORMAT}. "
                "Upgrade Phenolake."
            )
        return cls(root, checksum=checksum, index=index, content=content, _members=members)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self.root, self.checksum)

    @property
    def title(self) -> str:
        """How messages name it."""
        return "the atlas" if self.root == ATLAS else f"the pack {self.index['name']!r}"

    @property
    def description(self) -> str:
        return f"{self.index['name']} (pack {self.checksum[:8]})"

    @property
    def pack(self) -> "PackStorage":
        return self

    @property
    def filesystem(self) -> pafs.FileSystem:
        raise _lacking(self.title, "a lake's folder and its releases")

    def manifest(self) -> PackManifest:
        steps = {step: [Part(**part) for part in parts] for step, parts in self.index["steps"].items()}
        return PackManifest(
            jobs={"pack": JobRecord(steps=steps)},
            title=self.title,
            steps_left_out=frozenset(self.index["left_out"]["steps"]),
            tables_left_out=frozenset(self.index["left_out"]["tables"]),
        )

    def exists(self, path: str) -> bool:
        return path in self._members.NameToInfo

    def read_bytes(self, path: str) -> bytes:
        return self._members.read(self._member(path))

    def open(self, path: str) -> pa.NativeFile:
        """A Parquet member is stored as it is, and the pack's checksum has vouched for it."""
        member = self._member(path)
        lengths = struct.unpack_from("<HH", self.content, member.header_offset + _ZIP_HEADER_BYTES - 4)
        start = member.header_offset + _ZIP_HEADER_BYTES + sum(lengths)
        return pa.BufferReader(self.content.slice(start, member.compress_size))

    def _member(self, path: str) -> zipfile.ZipInfo:
        if not self.exists(path):
            step, *_, name = path.removesuffix(".parquet").split("/")
            raise _lacking(self.title, f"more of the lake than its summaries ({step}: {name})")
        return self._members.getinfo(path)

    def array(self, path: str, rows: slice = slice(None)) -> np.ndarray:
        if path in self._arrays:
            return self._arrays[path][rows]
        column = self._columns[path] if path in self._columns else self.table(path)["values"]
        array = _decoded(column, rows, **self.index["arrays"][path])
        if rows == slice(None):
            self._arrays[path] = array
        else:
            self._columns[path] = column
        return array


def open_pack(location: str) -> PackStorage:
    """The pack at a path or URL, or the one named ATLAS."""
    if location == ATLAS:
        root, (filesystem, path) = ATLAS, filesystem_of(str(ATLAS_FILE))
    else:
        root = location if is_url(location) else str(Path(location).expanduser().absolute())
        filesystem, path = filesystem_of(root)
    if not is_pack_file(root):
        raise InputError(f"There is no pack at {path if root == ATLAS else location}.")
    with filesystem.open_input_file(path) as file:
        # A wrong file may be huge, so its first bytes are looked at before it is read.
        if file.read_at(len(INDEX), min(_ZIP_HEADER_BYTES, file.size())) != INDEX.encode():
            raise InputError(f"{location} is a file but no pack. Name a lake's folder, or a pack.")
        file.seek(0)
        return PackStorage.of(root, file.read_buffer())


def is_pack_file(location: str) -> bool:
    """Whether a location is a file, which a lake never is."""
    located = str(ATLAS_FILE) if location == ATLAS else location
    filesystem, path = filesystem_of(located if is_url(located) else str(Path(located).expanduser()))
    return bool(filesystem.get_file_info(path).type == pafs.FileType.File)


def pack_behind(lake: "Snapshot") -> PackStorage | None:
    """The pack that this is, or that the lake names as its reference."""
    return getattr(lake.storage, "pack", None)


def is_pack(lake: "Snapshot") -> bool:
    """Whether the reference is a pack's, and so lacks its samples' values."""
    return pack_behind(lake) is not None


def not_in_pack(lake: "Snapshot", what: str) -> NotInPack:
    """The error for a query that needs `what`, such as "markers beyond each tissue's best 200"."""
    pack = pack_behind(lake)
    return _lacking(pack.title if pack else "this lake", what)


def _lacking(title: str, what: str) -> NotInPack:
    return NotInPack(
        f"This needs {what}, which {title} does not hold. Ask a whole lake, with --lake DIR; "
        "`phenolake init --starter` begins one."
    )


@lru_cache(maxsize=4)
def _reopened(root: str, checksum: str) -> PackStorage:
    storage = open_pack(root)
    if storage.checksum != checksum:
        raise InputError(f"{storage.title.capitalize()} is not the same here as where the work began.")
    return storage


def _checked(root: str, content: pa.Buffer) -> str:
    view = memoryview(content).cast("B")
    checksum = xxhash.xxh3_128_hexdigest(view[:-CHECKSUM_DIGITS])
    if view[-CHECKSUM_DIGITS - len(SEAL) :] != SEAL + checksum.encode():
        remedy = "Install Phenolake again." if root == ATLAS else "Copy it again, or make it again."
        raise InputError(f"{root} is damaged or cut short: its checksum is wrong. {remedy}")
    return checksum


def _decoded(
    column: pa.ChunkedArray, rows: slice, shape: list[int], dtype: str, step: float = 0.0, lowest: int = 0
) -> np.ndarray:
    start, stop, _ = rows.indices(shape[0])
    own_shape, width = (max(stop - start, 0), *shape[1:]), math.prod(shape[1:])
    column = column.slice(start * width, math.prod(own_shape))
    if step:
        array = np.empty(len(column), dtype)
        for first in range(0, len(column), _VALUES_IN_CACHE):
            steps = column.slice(first, _VALUES_IN_CACHE).to_numpy() + float(lowest)
            array[first : first + len(steps)] = steps * step
    else:
        array = column.to_numpy().astype(dtype, copy=False)
    array.flags.writeable = False
    return array.reshape(own_shape)
