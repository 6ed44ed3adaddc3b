"""The words for each code of a replay's remarks."""

from typing import Final

from waitlens.explain.amounts import amount, listing, number
from waitlens.explain.language import N_, _
from waitlens.explain.vocabulary import ASSUMPTIONS, kind_name
from waitlens.replay.remarks import Amount, Blank, Remark

WORDS: Final = {
    # What the baseline assumes
    "no_settings": N_(
        "No source gives the scheduler's settings. The baseline orders jobs by their recorded priority, "
        "then by submission, with EASY backfill."
    ),
    "inferred_settings": N_("The value of {keys} is inferred from the jobs: no source sets it."),
    "last_value": N_("The last value is used throughout for {keys}."),
    "no_past_use": N_("Fair share begins with no past use, since the store has none before then."),
    "pool_at_peak": N_(
        "No source gives the cluster's size, so it is one pool of {size}, the most that was in use at once."
        " Give the real size with --set pool.{resource}=N."
    ),
    "pool_for_all": N_(
        "No source gives the cluster's size, so it is one pool of {size}, which lets every job start at "
        "once. Give the real size with --set pool.{resource}=N."
    ),
    "later_jobs_left_out": N_("Jobs submitted after the period are left out, so its last waits are short."),
    "run_guessed": N_("The run time is a guess for {jobs}: never started, still running or preempted."),
    "run_stopped": N_("The time limit stops {jobs} that the record shows running well past it."),
    "run_resumed": N_(
        "Progress survives preemption for {jobs} whose last run was shorter than a preempted one."
    ),
    "parents_guessed": N_("For {jobs} the parents are inferred from what ended as it became eligible."),
    "preemptions_kept": N_(
        "No known rule explains the preemptions of {jobs}, so each is replayed as it was."
    ),
    "edits_unknown": N_(
        "No source gives the earlier request of {jobs} edited in the queue, so each waits for its edit."
    ),
    "spent_budgets": N_(
        "A budget of past use holds only the jobs that the scheduler said a limit held, since its resets "
        "are not known."
    ),
    "no_time_limits": N_("No job has a time limit, so backfill plans with true run times."),
    "only_easy_backfill": N_("No source gives the scheduler's settings, so the baseline has EASY backfill."),
    # What calibration infers
    "inferred_opening": N_(
        "The record shows no run in its first {time}, so the baseline starts no job then."
    ),
    "inferred_downtime": N_(
        "Times in which nothing ran while jobs waited count as downtime: {number}, of {time} in all."
    ),
    "inferred_cap": N_("One person runs at most {jobs} at once."),
    "inferred_cap_in_queue": N_("One person runs at most {jobs} at once in queue {queue}."),
    "inferred_order": N_("The order of the queue is nearest to order={order}."),
    # What a scenario assumes
    "nodes_added": N_("The cluster gains {nodes} like {like}, of {size} each."),
    "nodes_removed": N_("The cluster is without {names}."),
    "shrunk_runs_longer": N_("A shrunk job does the same work: at half the size it runs twice as long."),
    "deferral_is_wait": N_("The time for which a job is deferred counts as its wait."),
    "load_copied": N_(
        "The load is scaled by copying {jobs}, picked evenly. Waits are those of the recorded jobs."
    ),
    "load_dropped": N_(
        "The load is scaled by dropping {jobs}, picked evenly. Waits are those of the recorded jobs."
    ),
    "accurate_limits": N_("Owners can tell their run times to within a factor of {factor}."),
    "class_assumes": N_("For {jobs} of class {name}, the policy assumes {fact}."),
    "fact_value": N_("a value of {value}"),
    "fact_deadline": N_("a deadline {time} after submission"),
    "fact_checkpoint": N_("a checkpoint every {time}"),
    "fact_interruptible": N_("that preemption is allowed"),
    "fact_uninterruptible": N_("that preemption is not allowed"),
    "fact_elastic": N_("that {percent}% of the GPUs would do"),
    "class_has": N_("Class {name} ({conditions}) has {jobs}."),
    "lane_has": N_("Lane {name} ({conditions}) has {jobs}."),
    "if_named": N_("{field} {names}"),
    "if_at_least": N_("at least {amount}"),
    "if_at_most": N_("at most {amount}"),
    "of_time_limit": N_("{time} of time limit"),
    "if_time_limit": N_("a time limit, which no job has"),
    "of_value": N_("a value of {number}"),
    "of_priority": N_("priority {number}"),
    "lane_loses": N_("Lane {lane} loses {jobs} to lane {to}, which comes first."),
    "if_any": N_("any job"),
    "cohorts_borrow": N_(
        "The quotas of {names} borrow within a cohort, and reclaim as queue.NAME.reclaim says."
    ),
    "budgets_unspent": N_("Budgets begin unspent, at midnight before the first job."),
    "lane_hours": N_("Lane {lane} is open {hours}, {zone} time."),
    "lane_window": N_("Lane {lane} has the cluster {hours}, {zone} time."),
    "queues_merged": N_("The jobs of queue {old} follow the rules of queue {new}."),
    "shapes_known": N_("Placement knows in advance which shapes of job are common in the period."),
    "cross_rack": N_("A job that spans racks runs {factor} times as long as it did in the records."),
    "speed_one": N_("Jobs that name no GPU model ran at speed 1 in the records, wherever they ran."),
    "prices": N_("The cost counts each GPU-hour of {prices}, and no other."),
    "model_price": N_("{model} at {price}"),
    "preempt_hours": N_("Preemption is allowed {hours}, {zone} time."),
    "victims_move": N_("Any victim can be suspended and moved, and its GPUs are free meanwhile."),
    # Rules that have nothing to work on
    "class_empty": N_("Class {name} ({conditions}) has no job, so its keys do nothing."),
    "lane_empty": N_("Lane {name} ({conditions}) has no job, so its keys do nothing."),
    "nobody_ages": N_("No job waits the {time} of ageing.after."),
    "nothing_preempts": N_("No rule preempts, so {keys} changes nothing."),
    "nothing_elastic": N_("No victim shrinks: no GPU job is elastic (class.NAME.elastic makes it so)."),
    "idle_key": N_("{key} has no effect without {switch}."),
    "switch_weight": N_("order=recorded and a weight"),
    "switch_fair_share": N_("order=recorded and a weight.fair_share"),
    "switch_preemption": N_("a rule that preempts, such as preemption=priority"),
    "left_out": N_("{keys} was left out: {missing}."),
    "key_unset": N_("{key} is not set"),
    "key_off": N_("{key} is off"),
    "no_value": N_("no job has a value (class.NAME.value gives one)"),
    "no_deadline": N_("no job has a deadline (class.NAME.deadline gives one)"),
    "no_checkpoint": N_("no job has a checkpoint interval (class.NAME.checkpoint gives one)"),
    "no_dependency": N_("no job has a dependency"),
    "no_tenant": N_("no job has a tenant"),
    "no_owner": N_("no job has an owner"),
    "no_preparation": N_("no job has a preparation time"),
    "no_release": N_("no job has a release delay"),
    "nothing_to_lend": N_("lend.reservations names no reservation of nodes, maintenance aside"),
    "no_gpu_job": N_("no job asks for a GPU (set pool.cpus instead)"),
    "only_a_pool": N_("only the size of the cluster is known, not its nodes"),
    "no_nodes_to_add": N_(
        "only the size of the cluster is known, not its nodes (set pool.{resource} instead)"
    ),
    "no_boost": N_("no class has a boost"),
    "boosts_expired": N_("every boost expires before the replay begins"),
    "no_busy_weight": N_("no weight such as busy.value is set"),
    "no_min_share": N_("no class has a min_share"),
    "no_quota": N_("there is no GPU quota (quota.NAME.gpus sets one)"),
    "no_budget": N_("no tenant has a budget (tenant.NAME.budget gives one)"),
    "no_headroom": N_(
        "no QOS with headroom has a higher priority than another (qos.NAME.priority gives one)"
    ),
    "no_racks": N_(
        "no source puts the nodes in several racks (ingest their topology, or set topology.label)"
    ),
    "any_model_will_do": N_("prefer_model is any"),
    "one_model": N_("the nodes are not known to have several GPU models"),
    "no_price": N_("no model has a price (model.NAME.price gives one)"),
    "no_speed": N_("no model has a speed (model.NAME.speed gives one)"),
    "no_qos_preempts": N_("no QOS preempts another (qos.NAME.preempts names them)"),
    "one_tier": N_("every job is in one tier (queue.NAME.tier sets one)"),
    # Why a job does not start
    "no_fit": N_("it would not fit on its nodes even if they were empty"),
    "no_turn": N_("the nodes that it needs never come free for it"),
    "dropped": N_("the scenario drops it"),
    "cancelled": N_("its owner cancelled it"),
    "never_released": N_("it was never released to run"),
    "parent_never_ends": N_("a job that it depends on never ends"),
    "array_never_ends": N_("earlier tasks of its array never end"),
    "cluster_down": N_("the cluster is down"),
    "queue_stopped": N_("its queue {queue} is stopped"),
    "reservation_closed": N_("its reservation {name} is not open"),
    "over_limit": N_("{kind} {name} allows {amount}"),
    "over_gpu_budget": N_("{kind} {name} has a budget of {number} GPU-minutes"),
    "over_cpu_budget": N_("{kind} {name} has a budget of {number} CPU-minutes"),
    "over_budget": N_("{kind} {name} has a budget of {number} minutes of {resource}"),
    "failure_margin": N_("it would use the failure margin"),
    "not_lent": N_("it would borrow GPUs that are not lent"),
    "headroom": N_("what is free is headroom for a higher priority"),
    "strict_queue": N_("job {job} is ahead of it in the strict queue {queue}"),
    "overcommitted": N_("the cluster is overcommitted"),
    "over_share": N_("it is over the share that queue {queue} deserves"),
    "guaranteed_to_others": N_("what is free is guaranteed to another lane"),
    "lane_capped": N_("lane {lane} is at its cap"),
    "owner_capped": N_("its owner is at the limit of lane {lane}"),
    "lane_closed": N_("lane {lane} is closed"),
    "awaits_window": N_("it waits for its lane's dedicated window"),
    "into_window": N_("it would run into the window of lane {lane}"),
    "no_rack_free": N_("no single rack has room for it"),
    # Why a review's action was not replayed
    "budget_spent": N_("The review's budget for replays is spent: use waitlens replay."),
    "already_so": N_("The replay's baseline already has this change."),
    "refused": N_("{error}"),
    # Groups
    "lowest_third": N_("lowest third"),
    "middle_third": N_("middle third"),
    "highest_third": N_("highest third"),
    # What a what-if tries
    "any_model": N_("Accept any GPU model"),
    "any_model_and_node": N_("Accept any GPU model and any node"),
    "drop_constraint": N_("Drop its constraint {clauses}"),
    "any_node": N_("Accept any node of its queue"),
    "drop_placement": N_("Drop its placement rule {rules}"),
    "share_nodes": N_("Share its nodes with other jobs"),
    "queue_shares_nodes": N_("Let the jobs of queue {queue} share nodes"),
    "others_share_nodes": N_("Let the exclusive jobs in its way share their nodes"),
    "time_limit": N_("Ask for a time limit of {new}, not {old}"),
    "reclaim": N_("Let queue {queue} reclaim what it lent"),
    "lift_limit": N_("Lift the limit of {kind} {name}"),
    "more_licenses": N_("Provide more of the licence {name}"),
    "lift_throttle": N_("Let its array run more than {jobs} at once"),
    "lend_reservation": N_("Lend out reservation {names}"),
    "move_maintenance": N_("Move the maintenance {names}"),
    "prompt_release": N_("Release nodes as soon as a job ends"),
    "no_grace": N_("Give preempted jobs no grace time"),
    "node_back": N_("Bring back {names}"),
    "queue_open": N_("Keep queue {queue} open"),
    "deeper_backfill": N_("Let backfill try every waiting job"),
    "lift_limits": N_("Lift the limits of {names} together"),
    "time_limit_at_once": N_("Ask for a time limit of {new} from the start"),
    "leaner": N_("Ask for {new}, not {old}, on each node"),
    "leaner_than_all": N_("Ask for {new} on each node, and not for all of its memory"),
    "split_nodes": N_("Split it into {number} nodes of {size}"),
    "split_members": N_("Split it into {number} members of {size}"),
    "top_priority": N_("Give it top priority"),
    "no_nice": N_("Submit it without lowering its priority (nice {nice})"),
    "smaller": N_("Ask for {new}, not {old}, and run for longer"),
    "protect": N_("Protect it from preemption"),
    "let_preempt": N_("Let QOS {qos} preempt {others}"),
    # Why it does not
    "uses_every_node": N_("it could already use every node of its queue"),
    "no_tighter_limit": N_("no tighter limit is known to be enough"),
    "no_limit_hit": N_("no limit held it"),
    "no_reservation_hit": N_("none covered its nodes"),
    "no_slow_release": N_("no slow release is recorded on its nodes"),
    "no_node_out": N_("none of its nodes was out"),
    "cannot_split": N_("its shape cannot be split evenly"),
    "cannot_halve": N_("it cannot be halved"),
    "too_much_work": N_("replaying it would take too long"),
    "request_guessed": N_("no source gives its time limit before the edit"),
    "hardly_queued": N_("It hardly queued, so there is nothing to replay."),
    "too_many_arrivals": N_(
        "{jobs} arrived while it waited, too many to replay for every change. `waitlens replay --from TIME "
        "--to TIME --set KEY=VALUE` tries one."
    ),
    "too_deep": N_(
        "The queue was too deep to replay its wait for every change. `waitlens replay --from TIME --to TIME"
        " --set KEY=VALUE` tries one."
    ),
    "others_hidden": N_(
        "Other users' jobs are hidden from the export, so a replay cannot tell what would have helped."
    ),
    "size_guessed": N_("No source gives the cluster's size, so a replay cannot tell what would have helped."),
    "request_unknown_then": N_(
        "No source says what it asked for while it waited, so a replay cannot tell what would have helped."
    ),
    "missed_wait": N_(
        "The replay misses this wait, so it cannot tell what would have helped. With nothing changed it "
        "starts the job after {replayed}, not {recorded}."
    ),
    "missed_start": N_(
        "The replay misses this wait, so it cannot tell what would have helped. With nothing changed it "
        "never starts the job, which waited {recorded}."
    ),
    "still_pending": N_(
        "It is still pending, so waits past the export rest on guessed run times. The forecast lets every "
        "job run to its time limit instead."
    ),
    # Why there is no forecast
    "too_many_unfinished": N_("{jobs} wait or run, which is too many to look ahead"),
    "not_seen_waiting": N_("no source shows it waiting"),
    "jobs_are_hidden": N_("other users' jobs are hidden"),
    "no_cluster_size": N_("no source gives the cluster's size"),
    "no_request_size": N_("no source says how many GPUs it asks for"),
    "something_else": N_("it could start now as far as the sources show, so something else is holding it"),
    "unseen_limit": N_(
        "the scheduler says that a limit holds it, and no source shows that limit to be used up"
    ),
    "no_end": N_("the jobs in its way have no known end"),
    "too_far": N_(
        "its start is too far off to follow. If jobs run to their time limits, it still waits "
        "{time} after it was last seen"
    ),
    "fits_no_seen_node": N_("it fits on none of the nodes that jobs were seen to use"),
    "dependency_unmet": N_("it waits for a dependency that no running or waiting job is known to meet"),
    "rule_holds": N_("a rule or an administrator holds it, with no known end"),
    "queue_missing": N_("it was submitted to a queue that does not exist"),
    "not_permitted": N_("its account or QOS may not use its queue"),
    "members_refused": N_("its members are refused as they are created"),
    "others_not_ready": N_("nothing is admitted until every admitted job is ready"),
    "quota_kept": N_("it was evicted, and has yet to give back its quota"),
    "deactivated": N_("it is deactivated"),
    "held_after_failure": N_("the scheduler holds it after a failed launch"),
    "volume_missing": N_("a volume that it claims does not exist"),
    "owner_holds": N_("its owner holds it"),
    "awaits_approval": N_("it is held for approval"),
    "never_within": N_("it asks for more than its limit, as {reason}"),
    "nodes_out": N_("it needs nodes that are down or drained"),
}


def said(remark: Remark) -> str:
    pattern = WORDS.get(remark.code) or ASSUMPTIONS[remark.code]
    blanks = {name: _filled(value) for name, value in remark.blanks}
    return _(pattern).format(**blanks | {"kind": kind_name(blanks.get("kind", ""))})


def _filled(value: Blank) -> str:
    match value:
        case Remark():
            return said(value)
        case Amount():
            return amount(value.value, value.resource)
        case tuple():
            return listing(list(map(_filled, value)))
        case str():
            return value
        case _:
            return number(value)
