"""The default options of queries. They stand apart so that opening a lake imports no query's code."""

DEFAULT_METHOD = "match"
DEFAULT_TEST = "saddlepoint"
MIN_SIZE = 5
SILENT_BELOW = 25.0
SHARES = (0.125, 0.25, 0.5, 1.0)
EDGE_CORRELATION = 0.8
