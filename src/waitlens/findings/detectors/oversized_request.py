"""Jobs take so much of a node's CPUs or memory that its other GPUs cannot be used."""

from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.search import Row, Search
from waitlens.model.wording import count, duration


def find(search: Search) -> Finding | None:
    if search.job and search.job.cause != "fragmentation":
        return None
    # Stranded GPUs only cost something where jobs found GPUs free and could not use them.
    if search.site.node_knowledge != "nodes" or not search.lasted("fragmentation"):
        return None
    greedy = search.affected(f"""
        with sizes as (
            select name as node, max(gpus) as gpus, max(cpus) as cpus, max(memory_mb) as memory_mb
            from internal.machines where cluster = $cluster and gpus > 0 and not coalesce(inferred, false) group by name
        ), members as (
            select job_no, h.gpus / n.gpus as gpu_share, h.released_at - h.began_at as seconds,
                coalesce(h.cpus / nullif(n.cpus, 0), 0) as cpu_share,
                coalesce(h.memory_mb / nullif(n.memory_mb, 0), 0) as memory_share,
                least(greatest(cpu_share, memory_share), 1) as share, (share - gpu_share) * n.gpus as stranded
            from {search.theirs("holdings")} h join sizes n using (node)
            where share >= $node_share and share >= $times_its_gpus * gpu_share and seconds >= $min_seconds
        )
        select job_id, size, sum(stranded * seconds) as cost, max(seconds) as seconds, max(share) as share,
            sum(stranded) as stranded, bool_or(cpu_share >= memory_share) as by_cpus
        from members join {search.jobs} using (job_no) group by job_no, job_id, size""")
    if not greedy.count or (greedy.cost or 0) < search.thresholds["use_share"] * search.used():
        return None
    return Finding(
        f"{greedy.jobs} took far more of a node's CPUs or memory than of its GPUs, which strands the other GPUs.",
        "Cap CPUs and memory per GPU at the node's own ratio.",
        greedy,
        _story,
        ["No source gives what jobs really used, so these requests may be justified."],
    )


def _story(row: Row) -> str:
    return (
        f"took {row['share']:.0%} of a node's {'CPUs' if row['by_cpus'] else 'memory'} for "
        f"{count(row['size'], 'GPU')}, stranding about {count(round(row['stranded']), 'GPU')} "
        f"for {duration(row['seconds'])}"
    )


DETECTOR = Detector(
    pattern="oversized_request",
    title="Over-requested shapes",
    find=find,
    thresholds={"min_seconds": 30, "node_share": 0.5, "times_its_gpus": 2, "use_share": 0.01},
    in_diagnosis=True,
    cost_is="stranded beside these jobs",
    stage="shapes",
    owner=ADMINS,
    rollback="Roll back if jobs run out of memory, or run longer with fewer CPUs.",
    no_replay="No source says how these jobs would run with fewer CPUs or less memory.",
)
