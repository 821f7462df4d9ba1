"""Named tuples and dataclasses of arrays and DataFrames, however nested, as the contents that a part saves."""

from collections.abc import Iterator
from typing import Any, TypeVar, get_type_hints

import numpy as np
import pandas as pd
import pyarrow as pa

from phenolake.store.manifest import Part
from phenolake.store.storage import Storage

R = TypeVar("R")


def contents_of(record: Any, name: str) -> Iterator[tuple[str, np.ndarray | pa.Table]]:
    """Each array and table, named by the fields that lead to it."""
    if isinstance(record, np.ndarray):
        yield name, record
    elif isinstance(record, pd.DataFrame):
        yield name, pa.Table.from_pandas(record, preserve_index=False)
    else:
        for field in get_type_hints(type(record)):
            yield from contents_of(getattr(record, field), f"{name}_{field}")


def load_record(kind: type[R], storage: Storage, part: Part, name: str) -> R:
    loaded: Any
    if kind is np.ndarray:
        loaded = storage.array(part.saved[name])
    elif kind is pd.DataFrame:
        loaded = storage.table(part.saved[name]).to_pandas()
    else:
        fields = get_type_hints(kind).items()
        loaded = kind(*(load_record(own, storage, part, f"{name}_{field}") for field, own in fields))
    return loaded
