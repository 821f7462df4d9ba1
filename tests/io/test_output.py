import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest

from phenolake.io.output import to_json, write_json, write_table, write_tsv

FRAME = pd.DataFrame(
    {
        "sample_id": ["=SUM(A1)", 'a "b"\tc', "-", None],
        "score": np.array([-0.1, np.nan, 2, 1e-30], np.float32),
        "genes": [["A", "B"], [], ["@C"], ["D"]],
    }
)


def written(write):
    file = io.BytesIO()
    write(FRAME, file)
    return file.getvalue().decode()


def test_tsv_keeps_text_as_text_and_numbers_as_numbers():
    table = pd.read_csv(io.StringIO(written(write_tsv)), sep="\t", float_precision="round_trip").fillna("")
    assert table["sample_id"].tolist() == ["'=SUM(A1)", 'a "b" c', "-", ""]
    assert table["score"].tolist() == [-0.1, "", 2, 1e-30]
    assert table["genes"].tolist() == ["A|B", "", "'@C", "D"]


def test_json_is_exact():
    first, second, *_ = json.loads(to_json(FRAME))
    assert first == {"sample_id": "=SUM(A1)", "score": -0.1, "genes": ["A", "B"]}
    assert second == {"sample_id": 'a "b"\tc', "score": None, "genes": []}


def test_a_terminal_gets_one_line_a_row():
    assert len(written(write_table).splitlines()) == 5


@pytest.mark.parametrize("write", [write_tsv, write_json, write_table])
@pytest.mark.parametrize("cuts", [[0, 0, 1, 1, 3], [0, 0, 0]])
def test_a_table_in_pieces_is_written_as_the_whole(write, cuts):
    frame = pd.DataFrame({"name": ["a", "=b", "c"], "value": [1.5, None, 3]})[: cuts[-1]]
    write(frame, whole := io.BytesIO())
    write((frame[start:stop] for start, stop in itertools.pairwise(cuts)), pieces := io.BytesIO())
    assert pieces.getvalue() == whole.getvalue()
