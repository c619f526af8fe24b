"""The rows that a user chooses by: a title, and the job and a pattern for the data of each."""

HEADLINES = {
    "BM25, one query a call, 32 asyncio tasks": ("asyncio tasks, 32 at once", ""),
}
README_ROWS = 10
