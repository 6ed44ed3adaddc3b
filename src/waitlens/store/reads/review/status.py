"""What a store holds of a cluster."""

from datetime import datetime

from waitlens.model.causes import WAIT_SEGMENTS
from waitlens.store.reads.selection import Row


class Jobs(Row):
    count: int
    pending: int
    running: int
    first_submitted_at: datetime | None
    last_submitted_at: datetime | None

    SQL = """select count(*) as count, count(*) filter (state = 'pending') as pending,
            count(*) filter (state = 'running') as running, min(submitted_at) as first_submitted_at,
            max(submitted_at) as last_submitted_at
        from internal.jobs where cluster = $cluster"""


class Explained(Row):
    share: float | None  # of all waiting

    SQL = f"""select round(sum(seconds * (cause <> 'unknown')::int) / sum(seconds), 4) as share
        from internal.cause_seconds where cluster = $cluster and segment in {WAIT_SEGMENTS}"""


class Format(Row):
    format: str
    files: int
    used: int
    skipped: int
    rejected: int
    lost_values: int

    SQL = """select format, count(*) as files,
            coalesce(sum(columns('^(used|skipped|rejected|lost_values)$')), 0) as '\\1'
        from internal.sources where cluster = $cluster group by format order by sum(used) desc, format"""


class Unlisted(Row):
    """Jobs that logs mention and no list of jobs has."""

    count: int
    examples: list[str]
    first_seen_at: datetime | None

    SQL = """select count(*) as count, coalesce(arg_min(job_id, (seen_at, job_id), 5), []) as examples,
            min(seen_at) as first_seen_at
        from (
            select job_id, min(happened_at) as seen_at from internal.events
            where cluster = $cluster and job_no is null and job_id is not null group by job_id)"""
