"""Tables to check for drift, and the reports on them, on the wire."""

import numpy as np

from nearwise.v1 import drift_service_pb2 as pb
from nearwise.wire import get_array, put_array
from nearwise_server.api.codecs.columns import decode_column
from nearwise_server.api.codecs.enums import set_enum
from nearwise_server.api.codecs.tables import decode_table
from nearwise_server.core.errors import quote
from nearwise_server.core.limits import FIELD_NAME_CHARACTERS, check_limit
from nearwise_server.drift.profile import ColumnProfile, Profiler
from nearwise_server.drift.report import ColumnDrift

_MOVED_BINS = 5


def add_observations(profiler: Profiler, message: pb.Observations) -> None:
    if message.HasField("rows"):
        profiler.add_rows(decode_table(message.rows, profiler.noun))
    for column in message.columns:
        name = column.values.name
        check_limit(
            f"the length of a column's name in {profiler.noun}", len(name), FIELD_NAME_CHARACTERS
        )
        values = decode_column(column.values, f"column {quote(name)} of {profiler.noun}")
        profiler.add_values(values, get_array(column.counts, np.int64) if column.counts else None)


def encode_summary(message: pb.ColumnSummary, name: str, column: ColumnProfile) -> None:
    message.name, message.row_count, message.missing_count = name, column.rows, column.missing
    set_enum(message, "kind", column.kind)


def encode_column_drift(column: ColumnDrift) -> pb.ColumnDrift:
    found = column.comparison
    message = pb.ColumnDrift(
        name=column.name,
        drifted=column.drifted,
        score=found.score,
        p_value=1.0 if found.p_value is None else found.p_value,
        adjusted_p_value=column.adjusted_p_value,
        histogram=pb.DriftHistogram(bins=found.histogram.bins, of_lengths=found.of_lengths),
        moved=found.histogram.most_moved(_MOVED_BINS),
        new_labels=found.new_labels.commonest,
        new_label_count=found.new_labels.count,
        lost_labels=found.lost_labels.commonest,
        lost_label_count=found.lost_labels.count,
    )
    set_enum(message, "verdict", column.verdict)
    for field in ("before", "after", "lows", "highs"):
        put_array(message.histogram, field, getattr(found.histogram, field))
    for summary, profile in (message.before, column.before), (message.after, column.after):
        if profile:
            encode_summary(summary, column.name, profile)
    return message
