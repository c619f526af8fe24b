"""`nearwise count`, `delete`, `patch` and `reindex`, and the options that choose an analyser."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal

import typer

import nearwise as nw
from nearwise_cli.arguments import Name, Where, as_filter, as_key, as_pairs, as_value
from nearwise_cli.connection import calls_server
from nearwise_cli.failure import CommandError
from nearwise_cli.output import Format, show, show_fields

Ids = Annotated[
    list[str] | None, typer.Option("--id", metavar="ID", help="A stored item. Repeat for more.")
]
Tokens = Annotated[
    Literal["word", "character"] | None, typer.Option(help="What text is split into.")
]
Ngrams = Annotated[
    str | None, typer.Option(metavar="MIN-MAX", help="Runs of this many words or characters.")
]
Stem = Annotated[
    str | None, typer.Option(metavar="LANGUAGE", help="Stem words, as in english; or none.")
]
StopWords = Annotated[
    list[str] | None, typer.Option(metavar="WORDS", help="Words to drop, such as a,an,the.")
]
FoldAccents = Annotated[
    bool | None,
    typer.Option("--fold-accents/--keep-accents", help="Whether creme matches crème."),
]
Fields = Annotated[
    list[str] | None,
    typer.Option("--field", metavar="COL=WEIGHT", help="A weighted text. Repeat for more."),
]


def analyzer_changes(
    tokens: str | None,
    ngrams: str | None,
    stem: str | None,
    stop_words: list[str] | None,
    fold_accents: bool | None,
) -> dict[str, Any]:
    """Returns the attributes of `nw.Analyzer` that the options set."""
    if ngrams and not re.fullmatch(r"[0-9]{1,3}(-[0-9]{1,3})?", ngrams):
        raise CommandError(f"--ngrams takes a length or a range, such as 3 or 1-2, not {ngrams!r}")
    changes: dict[str, Any] = {"unit": tokens} if tokens else {}
    if tokens or ngrams:
        shortest, _, longest = (ngrams or "").partition("-")
        min_n, max_n = (int(each) if each else None for each in (shortest, longest))
        changes |= {"min_n": min_n, "max_n": max_n}
    if stem:
        changes["stem"] = None if stem == "none" else stem
    if stop_words:
        changes["stop_words"] = [word for words in stop_words for word in words.split(",") if word]
    return changes if fold_accents is None else changes | {"fold_accents": fold_accents}


def as_weights(fields: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(weight) for name, weight in as_pairs("--field", fields).items()}
    except ValueError:
        raise CommandError("--field takes a column and a number, such as title=3") from None


@calls_server
def count(
    client: nw.Client,
    name: Name,
    where: Where = None,
    by: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Count each value of this field.")
    ] = None,
    k: Annotated[int | None, typer.Option("-k", metavar="N", help="The most values.")] = None,
    format: Format = "table",
) -> None:
    """Count items, in all or by the values of a field.

    Example: nearwise count products --by shop --where 'price<50'
    """
    collection = client.collection(name)
    tests = as_filter(where, collection.info().metadata_fields, collection)
    if by is not None:
        counts = collection.count_by(by, tests, k)
        show([{"value": list(counts), "count": list(counts.values())}], format)
    elif k is None:
        show_fields({"count": collection.count(tests)}, format)
    else:
        raise CommandError("-k needs --by")


@calls_server
def delete(
    client: nw.Client, name: Name, id: Ids = None, where: Where = None, format: Format = "table"
) -> None:
    """Delete items by id, or all that pass a filter, in one step.

    Example: nearwise delete products --where stock=0
    """
    if bool(id) == bool(where):
        raise CommandError("pass either --id or --where")
    collection = client.collection(name)
    info = collection.info()
    ids = [as_key(each, info.id_type) for each in id] if id else None
    deleted = collection.delete(ids, where=as_filter(where, info.metadata_fields, collection))
    show_fields({"deleted": deleted}, format)


@calls_server
def patch(
    client: nw.Client,
    name: Name,
    id: Ids = None,
    set: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=VALUE", help="A field to set.")
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="A field to remove.")
    ] = None,
    format: Format = "table",
) -> None:
    """Change some metadata fields of stored items, and leave the others alone.

    Example: nearwise patch products --id p1 --set stock=0 --remove note
    """
    if not (id and (set or remove)):
        raise CommandError("pass --id, and --set or --remove")
    collection = client.collection(name)
    info = collection.info()
    changes: dict[str, Any] = dict.fromkeys(remove or ())
    for field, value in as_pairs("--set", set).items():
        changes[field] = as_value(field, value, info.metadata_fields.get(field))
    ids = [as_key(each, info.id_type) for each in id]
    show_fields({"patched": collection.patch_metadata(ids, [changes] * len(ids))}, format)


@calls_server
def reindex(
    client: nw.Client,
    name: Name,
    tokens: Tokens = None,
    ngrams: Ngrams = None,
    stem: Stem = None,
    stop_words: StopWords = None,
    fold_accents: FoldAccents = None,
    field: Fields = None,
    format: Format = "table",
) -> None:
    """Tokenise a collection's kept text again. Settings that are not given stay.

    Example: nearwise reindex articles --stem english
    """
    collection = client.collection(name)
    analyzer = collection.info().analyzer
    if analyzer.rules:
        analyzer = replace(analyzer, rules=None, fold_accents=True)
    changes = analyzer_changes(tokens, ngrams, stem, stop_words, fold_accents)
    count = collection.reindex(replace(analyzer, **changes), fields=as_weights(field))
    show_fields({"reindexed": count}, format)
