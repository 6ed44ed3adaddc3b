"""A period cut into equal slices, to tell what is chronic from what happened once."""

from waitlens.findings.search import Search


def sliced(search: Search, slices: int, began: str, ended: str) -> str:
    """SQL for the attempts, once for each `slice` that their span touches, with the `part` of it that they cover."""
    first, width = search.began, max(search.seconds, 1) / slices
    return f"""(
        select *, greatest(least(span_to, slice + 1) - greatest(span_from, slice), 0) as part from (
            select *, unnest(range(floor(span_from)::bigint, ceil(span_to)::bigint)) as slice from (
                select *, greatest(({began} - {first:d}) / {width!r}, 0) as span_from,
                    least(({ended} - {first:d}) / {width!r}, {slices:d}) as span_to
                from internal.attempts
                where cluster = $cluster and {began} < {search.ended:d} and {ended} > greatest({began}, {first:d})
            )))"""
