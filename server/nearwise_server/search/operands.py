"""Brings a call's operands, inline or stored, into one space of features."""

from dataclasses import dataclass

from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Codes
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import KeyIndex, Keys
from nearwise_server.items.batch import Batch, first_names
from nearwise_server.items.layout import Coded, ItemLayout, code_batches
from nearwise_server.items.rows import Describe
from nearwise_server.measures import formula as f
from nearwise_server.measures.fitting import check_reads_records, fit
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.scorer import Scorer, Side

_NO_VOCABULARY = KeyIndex("feature")


@dataclass(frozen=True)
class Operand:
    noun: str  # Names one of its items in refusals, such as "left item".
    source: Batch | Keys  # Items, or the ids of stored ones.


@dataclass(frozen=True)
class BoundOperands:
    """Operands that are ready to be scored."""

    scorer: Scorer
    sides: list[Side]
    ids: list[Codes | None]  # The id codes of each operand that is stored.


def bind(snapshot: Snapshot | None, measure: Measure, operands: list[Operand]) -> BoundOperands:
    inline = {
        position: (operand.source, _describer(operand.noun, operand.source))
        for position, operand in enumerate(operands)
        if isinstance(operand.source, Batch)
    }
    rows, space, layout = _coded(snapshot, measure, list(inline.values()))
    sides: list[Side] = []
    ids: list[Codes | None] = []
    for position, operand in enumerate(operands):
        if isinstance(operand.source, Batch):
            sides.append(Side(rows.pop(0), inline[position][1], operand.source.forms))
            ids.append(None)
        elif snapshot is None:
            raise InvalidInput(f"each {operand.noun} is given by id, so a collection must be named")
        else:
            items = snapshot.get(operand.source)
            sides.append(snapshot.side(items))
            ids.append(items.ids)
    statistics = None if snapshot is None else snapshot.statistics
    return BoundOperands(fit(measure, statistics, space, *layout), sides, ids)


def _coded(
    snapshot: Snapshot | None, measure: Measure, batches: list[tuple[Batch, Describe]]
) -> Coded:
    vocabulary = _NO_VOCABULARY if snapshot is None else snapshot.vocabulary
    if snapshot is not None:
        check_reads_records(measure, snapshot.attributes is not None)
    if measure.spec.code == f.GOWER:
        if snapshot is None and not measure.attributes:
            raise InvalidInput("gower needs a `schema` for its records, or a collection")
        schema = measure.attributes if snapshot is None else snapshot.attributes or ()
        return code_batches(batches, ItemLayout(True, 0, schema), vocabulary, keep_zeros=True)
    names = snapshot.names if snapshot is not None else ()
    if names := names or first_names(batch for batch, _ in batches):
        batches = [(batch.arranged_as(names), describe) for batch, describe in batches]
    filled = [named for named in batches if len(named[0])]
    dense = snapshot.dense if snapshot is not None else all(batch.is_matrix for batch, _ in filled)
    layout = ItemLayout(dense, _common_width(filled, snapshot, dense), None)
    # A zero names a feature of an inline pair's support; a collection's support is its own.
    return code_batches(batches, layout, vocabulary, keep_zeros=snapshot is None)


def _describer(noun: str, batch: Batch) -> Describe:
    return lambda row: f"{noun} {batch.first_position + row}"


def _common_width(
    batches: list[tuple[Batch, Describe]], snapshot: Snapshot | None, dense: bool
) -> int:
    """Returns the length of the vectors, or 0 if not everything is one."""
    if snapshot is not None and (snapshot.width or not dense):
        return snapshot.width
    vectors = [(batch.width, describe) for batch, describe in batches if batch.width]
    for width, describe in vectors[1:]:
        if width != vectors[0][0]:
            raise InvalidInput(
                f"{describe(0)} has length {width}, "
                f"but {vectors[0][1](0)} has length {vectors[0][0]}"
            )
    return vectors[0][0] if vectors and len(vectors) == len(batches) else 0
