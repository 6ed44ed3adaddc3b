"""The words for what a source covers, what a stretch assumes, and what a rule belongs to."""

from collections.abc import Iterable

from waitlens.explain.language import N_, _

COVERAGE = {
    "jobs": N_("jobs with their requests and times"),
    "all_jobs": N_("proof that no job is hidden or deleted"),
    "nodes": N_("nodes with their GPUs, CPUs and memory"),
    "settings": N_("the scheduler's settings"),
    "limits": N_("quotas and other limits"),
    "limit_history": N_("changes to limits"),
    "reservations": N_("reservations"),
    "outages": N_("drained and down nodes"),
    "actions": N_("holds, priority edits and other manual actions"),
    "preparation": N_("the time from allocation to a running process"),
    "startup": N_("first training steps"),
    "release": N_("the time from a job's end until its resources are back"),
}

ASSUMPTIONS = {
    "all_jobs_visible": N_("No job was hidden from the export or deleted before it."),
    "nodes_inferred": N_("Nodes and their sizes are inferred from where jobs ran."),
    "pool_only": N_("Only the pool's size is known, so fragmentation and constraints cannot be seen."),
    "no_nodes": N_("Nothing says how large the cluster is, so what was free cannot be rebuilt."),
    "no_limits": N_("No limits were loaded, so a quota may have held the job unseen."),
    "limits_unchanged": N_("The limits were the same then as when they were exported."),
    "no_reservations": N_("No history of reservations was loaded, so unlisted ones count as free."),
    "no_outages": N_("No node history was loaded, so a node is up unless a listing says otherwise."),
    "prompt_release": N_("Resources are taken to be back as soon as a job ended."),
    "priority_at_submission": N_("Jobs are ranked by their priority at submission plus ageing."),
    "last_reason_held": N_("The one reason that the scheduler kept is taken to hold for the whole stretch."),
    "grace_inferred": N_("When the victims were told to leave is inferred from when they left."),
    "parents_inferred": N_("The jobs it depended on are inferred from what ended as it became eligible."),
    "outside_coverage": N_("The sources do not list every job of that period."),
    "jobs_hidden": N_("Other users' jobs are hidden from this account, so what was free is not known."),
    "request_unknown": N_("No source says how many GPUs the job asked for."),
    "request_edited": N_("The job was edited while it waited, and no source says what it asked for before."),
    "time_limit_was_longer": N_(
        "Its time limit is taken to have been too long until the edit that it started after."
    ),
    "options_inferred": N_("Its script is taken to have asked for the nodes or GPUs that it waited for."),
    "autoscaled": N_("It fits on no node that exists, but an autoscaler may add one."),
    "nodes_disagree": N_("The job started although it fits on no known nodes, so the node list is wrong."),
}

_KINDS = (
    *(N_("cluster"), N_("tenant"), N_("owner"), N_("queue"), N_("reservation"), N_("license"), N_("account")),
    *(N_("user in account"), N_("partition"), N_("partition QOS"), N_("QOS exemption")),
)


def kind_name(kind: str) -> str:
    """What a limit or a setting is of. A platform's own terms, such as ClusterQueue, stay as they are."""
    return _(kind) if kind in _KINDS else kind


def sources(keys: Iterable[str]) -> str:
    """Of keys of COVERAGE."""
    return _("; ").join(_(COVERAGE[key]) for key in keys)
