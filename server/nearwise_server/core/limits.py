"""The fixed limits on what one call may ask. `docs/operations.md` lists them for users."""

from nearwise_server.core.errors import LimitExceeded

REQUEST_BYTES = 64 << 20
# Streamed replies are cut near this size, well under the 4 MiB that clients accept by default.
REPLY_PART_BYTES = 2 << 20
KEY_CHARACTERS = 4096
NAME_CHARACTERS = 255
NAMES_PER_PAGE = 1000
PAIRS_PER_CALL = 250_000
HITS_PER_QUERY = 10_000_000
LARGEST_BOOST = LARGEST_TASTE_WEIGHT = 1e100
MATRIX_CELLS = 1_000_000_000
FILTER_DEPTH, FILTER_PARTS, FILTER_VALUES = 32, 1024, 1_000_000
METADATA_FIELDS, ITEM_METADATA_BYTES = 256, 512 << 10
BINS = 100_000
FIELD_NAME_CHARACTERS = 256
TABLE_COLUMNS, TABLE_CELLS = 4096, 64_000_000
# Gaps in plain records cost no bytes to send, but each takes Python time to fill.
PLAIN_CELLS = 4_000_000
# Together these two keep the longest token within KEY_CHARACTERS.
LONGEST_NGRAM, WORD_CHARACTERS = 16, 255
STOP_WORD_CHARACTERS = 100_000
TEXT_FIELDS = 64
# For the text of one message, once it is normalised.
TEXT_BYTES, TOKENS, DISTINCT_TOKENS = 128 << 20, 64_000_000, 1 << 23
KMEANS_RESTARTS, VALUES_OF_K = 1000, 64
EVALUATED_MEASURES, EVALUATED_QUERIES, EVALUATED_NEIGHBOURS = 16, 10_000, 1000
SMOOTHED_CELLS = 1 << 24
AMI_OBSERVATIONS = 10_000_000_000
# For the p-value of mutual information, where some cells are too small for chi-square.
SHUFFLED_CELLS, SHUFFLED_OBSERVATIONS = 1_000_000, 10_000_000
DRIFT_COLUMNS = 4096
# Of each table. NumPy draws hypergeometric counts from fewer than a billion rows.
DRIFT_ROWS = 400_000_000
# A graph's arcs are numbered in 32 bits, with room for both directions and for edits.
GRAPH_EDGES = GRAPH_NODES = 500_000_000
RECOMMENDER_EVENTS = 1_000_000_000
# A neighbour's vote has 20 bits, and a sum of votes 31.
RECOMMENDER_NEIGHBOURS = 2000
EXPLAINED_HITS = EVALUATED_HITS = 1000


def check_limit(what: str, value: int, limit: int) -> None:
    if value > limit:
        raise LimitExceeded(f"{what} is {value:,}, above the limit of {limit:,}")
