"""DriftService."""

from collections.abc import Iterator
from itertools import chain
from typing import TypeVar

from nearwise.v1 import drift_service_pb2 as pb
from nearwise_server.api.codecs.drift import add_observations, encode_column_drift, encode_summary
from nearwise_server.api.handlers.paging import page_of_names
from nearwise_server.catalog.baselines import BASELINE, Baseline
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.drift.profile import Profile, Profiler
from nearwise_server.drift.report import Criteria, check_drift

_Part = TypeVar("_Part")


class Handler:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def check_drift(self, parts: Iterator[pb.CheckDriftRequest]) -> pb.CheckDriftResponse:
        first, stored = _first_of(parts), None
        given = (name for name in ("alpha", "min_score") if first.HasField(name))
        criteria = Criteria(**{name: getattr(first, name) for name in given})
        if first.baseline:
            stored = self._catalog.read(BASELINE, first.baseline, first.min_revision).state.profile
        before, after = Profiler("`before`"), Profiler("`after`")
        for part in chain([first], parts):
            if first.baseline and part.HasField("before"):
                raise InvalidInput("give either `before` or a `baseline`, not both")
            add_observations(before, part.before)
            add_observations(after, part.after)
        earlier, later = _without(set(first.ignore), stored or before.finish(), after.finish())
        columns = check_drift(earlier, later, criteria)
        return pb.CheckDriftResponse(
            columns=map(encode_column_drift, columns),
            drifted=any(column.drifted for column in columns),
            **vars(criteria),
        )

    def create_baseline(
        self, parts: Iterator[pb.CreateBaselineRequest]
    ) -> pb.CreateBaselineResponse:
        first, table, has_ended = _first_of(parts), Profiler("the table"), False
        self._catalog.scope.check_name(BASELINE.noun, first.baseline)
        for part in chain([first], parts):
            if has_ended:
                raise InvalidInput("a part follows the one marked `last`")
            add_observations(table, part.table)
            has_ended = part.last
        if not has_ended:
            raise InvalidInput("the stream ended without a part marked `last`; nothing was written")
        baseline = Baseline.of(table.finish())
        receipt = self._catalog.create(
            BASELINE,
            first.baseline,
            {},
            baseline.creation,
            replace=first.replace,
            request_id=first.request_id,
        )
        return pb.CreateBaselineResponse(info=_describe(first.baseline, baseline, receipt.revision))

    def get_baseline(self, request: pb.GetBaselineRequest) -> pb.GetBaselineResponse:
        version = self._catalog.read(BASELINE, request.baseline, request.min_revision)
        info = _describe(request.baseline, version.state, version.revision)
        return pb.GetBaselineResponse(info=info)

    def list_baselines(self, request: pb.ListBaselinesRequest) -> pb.ListBaselinesResponse:
        names, token = page_of_names(self._catalog, BASELINE, request)
        return pb.ListBaselinesResponse(names=names, next_page_token=token)

    def drop_baseline(self, request: pb.DropBaselineRequest) -> pb.DropBaselineResponse:
        receipt = self._catalog.drop(BASELINE, request.baseline, request.request_id)
        return pb.DropBaselineResponse(revision=receipt.revision)


def _first_of(parts: Iterator[_Part]) -> _Part:
    if (first := next(parts, None)) is None:
        raise InvalidInput("the stream has no part")
    return first


def _without(ignored: set[str], before: Profile, after: Profile) -> list[Profile]:
    if unknown := ignored - before.keys() - after.keys():
        raise InvalidInput(f"`ignore` names {quote(min(unknown))}, which neither table has")
    return [{name: side[name] for name in side if name not in ignored} for side in (before, after)]


def _describe(name: str, baseline: Baseline, revision: int) -> pb.BaselineInfo:
    info = pb.BaselineInfo(name=name, stored_bytes=baseline.stored_bytes, revision=revision)
    for column_name, column in baseline.profile.items():
        encode_summary(info.columns.add(), column_name, column)
    return info
