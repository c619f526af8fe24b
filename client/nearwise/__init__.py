"""The Python client of Nearwise: exact similarity and nearest-neighbour search.

import nearwise as nw

with nw.local() as client:
    client.compare({"a", "b"}, {"a", "c"}, "jaccard")
"""

from nearwise import aio
from nearwise._client import Client, connect, local
from nearwise._errors import (
    AlreadyExists,
    DeadlineExceeded,
    Error,
    InvalidInput,
    LimitExceeded,
    NotFound,
    PermissionDenied,
    Unauthenticated,
    Unavailable,
)
from nearwise._inputs.item import Sample
from nearwise._inputs.items import Sets, SparseRows
from nearwise._inputs.long_table import LongTable
from nearwise._inputs.options import Additive, Analyzer, Dirichlet, JelinekMercer, Within
from nearwise._inputs.records import Binary, Nominal, Numeric, Ordinal
from nearwise._results.clustering import Clustering, KMeansFit
from nearwise._results.details import Detailed, Details
from nearwise._results.drift import (
    BaselineInfo,
    ColumnDrift,
    ColumnSummary,
    DriftReport,
    Histogram,
    Move,
)
from nearwise._results.duplicates import Duplicates
from nearwise._results.evaluation import CandidateReport, Evaluation, Violation
from nearwise._results.explanation import Explanation
from nearwise._results.fusion import fuse
from nearwise._results.graph_data import GraphData
from nearwise._results.hits import Hits, HitsBatch, Path, Paths
from nearwise._results.info import CollectionInfo, GraphInfo, IndexInfo, MeasureInfo
from nearwise._results.pairs import Pairs
from nearwise._results.recommendations import (
    Recommendations,
    RecommendationsBatch,
    RecommenderInfo,
    StoredEvents,
)
from nearwise._results.recommender_report import RankingQuality, RecommenderReport, Tuning
from nearwise._results.stored import StoredItem, StoredItems
from nearwise._services.collections import Collection
from nearwise._services.graphs import Graph
from nearwise._services.information import Dependence
from nearwise._services.recommenders import Recommender
from nearwise._transport.settings import Tls

__version__ = "0.1.0"
__all__ = [
    "Additive",
    "AlreadyExists",
    "Analyzer",
    "BaselineInfo",
    "Binary",
    "CandidateReport",
    "Client",
    "Clustering",
    "Collection",
    "CollectionInfo",
    "ColumnDrift",
    "ColumnSummary",
    "DeadlineExceeded",
    "Dependence",
    "Detailed",
    "Details",
    "Dirichlet",
    "DriftReport",
    "Duplicates",
    "Error",
    "Evaluation",
    "Explanation",
    "Graph",
    "GraphData",
    "GraphInfo",
    "Histogram",
    "Hits",
    "HitsBatch",
    "IndexInfo",
    "InvalidInput",
    "JelinekMercer",
    "KMeansFit",
    "LimitExceeded",
    "LongTable",
    "MeasureInfo",
    "Move",
    "Nominal",
    "NotFound",
    "Numeric",
    "Ordinal",
    "Pairs",
    "Path",
    "Paths",
    "PermissionDenied",
    "RankingQuality",
    "Recommendations",
    "RecommendationsBatch",
    "Recommender",
    "RecommenderInfo",
    "RecommenderReport",
    "Sample",
    "Sets",
    "SparseRows",
    "StoredEvents",
    "StoredItem",
    "StoredItems",
    "Tls",
    "Tuning",
    "Unauthenticated",
    "Unavailable",
    "Violation",
    "Within",
    "aio",
    "connect",
    "fuse",
    "local",
]
