"""Jobs that would fit wait behind one that does not."""

from functools import partial

from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.search import Row, Search
from waitlens.findings.waits import given_to, is_worth_a_look
from waitlens.model.wording import duration


def find(search: Search) -> Finding | None:
    share = search.share_of_queued("priority")
    if share < search.thresholds["queued_share"] or not is_worth_a_look(search, ["priority"]):
        return None
    behind = search.affected(f"""
        select job_no, job_id, max(rule) as rule, sum(seconds) as seconds, sum(seconds * {search.size}) as cost
        from {search.theirs("attempts")} join {given_to(search, ["priority"])} using (attempt_no)
        where {search.size} > 0 group by job_no, job_id""")
    if not behind.count:
        return None
    advice, changes = _remedy(search, behind.worst[0]["rule"])
    sure = search.site.node_knowledge != "pool" and search.knows("limits")
    return Finding(
        f"{behind.jobs} {'had' if sure else 'seemed to have'} room to start, but stood in line behind a job "
        f"that was still waiting. Over all jobs, standing in line took {share:.0%} of the queued time.",
        advice,
        behind,
        partial(_story, search),
        [] if sure else ["A limit or a lack of fitting nodes that no source shows would look the same."],
        changes,
    )


def _remedy(search: Search, strict_queue: str | None) -> tuple[str, dict[str, object]]:
    if strict_queue and search.site.setting("strict", "queue", strict_queue):
        return f"Let jobs that fit pass the head of queue {strict_queue}.", {
            f"queue.{strict_queue}.strict": False
        }
    if search.site.setting("backfill") == "none":
        return "Turn on backfill, so that jobs may pass the head without delaying it.", {"backfill": "easy"}
    return "Get time limits within twice the run time, so that more jobs can backfill.", {
        "accurate_limits": 2
    }


def _story(search: Search, row: Row) -> str:
    story = f"had room to start for {duration(row['seconds'])}, but was held behind "
    head = None if row["rule"] else _longest_head(search, row)  # a strict queue has a head of its own
    story += f"{head['job_id']}, which wanted {search.amount(head['size'])}" if head else "a job ahead of it"
    return story + (f", in the strictly ordered queue {row['rule']}" if row["rule"] else "")


def _longest_head(search: Search, row: Row) -> Row | None:
    heads = search.rows(f"""
        select h.attempt_no, sum(least(h.ended_at, s.ended_at) - greatest(h.began_at, s.began_at)) as seconds
        from internal.caused s join internal.heads h
            on h.pool_no = s.pool_no and h.began_at < s.ended_at and h.ended_at > s.began_at
        where s.job_no = {row["job_no"]:d} and s.cause = 'priority' and h.attempt_no <> s.attempt_no
        group by all order by seconds desc, min(h.began_at) limit 1""")
    if not heads:
        return None
    return search.row(f"""select job_id, coalesce({search.size}, 0) as size from internal.attempts
        where attempt_no = {heads[0]["attempt_no"]:d}""")


DETECTOR = Detector(
    pattern="head_of_line_blocking",
    title="Head-of-line blocking",
    find=find,
    thresholds={"min_seconds": 30, "wait_share": 0.5, "queued_share": 0.1},
    in_diagnosis=True,
    stage="shapes",
    owner=ADMINS,
    rollback="Roll back if the p90 wait of the largest jobs rises by a fifth.",
)
