"""Why a job was not yet eligible, and which rows are one job going round again. Both need all the rows."""

import polars as pl

_REQUEUE_GAP = 3600  # no id is given to a new job this soon after its last job ended
_DEFAULT_REQUEUE_DELAY = 121
_FAILED_LAUNCH = 5  # seconds: a run that is this short, and then held, was not stopped by a person

KEYS = (
    *("cluster", "job_id", "number", "owner", "state", "requeued", "array_limit", "restarted"),
    *("submitted_at", "eligible_at", "ended_at", "never_eligible", "reason_gate", "asked_gate"),
    *("started_at", "reason_why", "asked_why", "reason_cause", "reservation", "priority"),
)

col = pl.col


def gates(keys: pl.DataFrame) -> pl.DataFrame:
    """The columns of an Attempt that depend on other rows, for each row of KEYS, in the same order."""
    keys = _with_requeues(keys)
    if keys["array_limit"].is_not_null().any():
        keys = _with_throttles(keys)
    delay = col("eligible_at") - col("submitted_at")
    reason = col("reason_gate")
    # After a requeue Slurm sets a begin time of its own, and the submit line is still the first attempt's.
    unasked = (reason == "begin_time") & col("asked_gate").is_null() & col("restarted").ne_missing(False)
    is_requeue_delay = (col("again") & (reason.is_null() | (reason == "begin_time") | (delay < 600))) | (
        unasked & col("too_old")
    )
    # A reason outlives its attempt, but a job that came back held has no priority either.
    came_back_held = reason.is_in(["user_hold", "approval"]).fill_null(False) & col("priority").is_null()
    keys = keys.with_columns(
        gate=pl.when(is_requeue_delay & ~col("never_eligible") & ~came_back_held)
        .then(_gate("policy", "requeue_delay"))
        .when(col("failed_launch") & came_back_held)
        .then(_gate("approval", "held_after_failure"))
        .when(unasked & (delay == _DEFAULT_REQUEUE_DELAY))  # an unseen requeue, or its owner's choice
        .then(_gate("unknown", pl.lit(None, pl.String)))
        .when(reason.is_not_null() & reason.ne_missing(col("asked_gate")))
        .then(_gate(reason, col("reason_why")))
        .when(col("asked_gate").is_not_null())
        .then(_gate(col("asked_gate"), pl.coalesce("reason_why", "asked_why")))
        .when(col("array_limit") > 0)
        .then(_gate("policy", "array_throttle"))
        .when("never_eligible")
        .then(_gate("unknown", pl.lit(None, pl.String)))
    )
    gate = pl.when(col("never_eligible") | (delay > 0)).then("gate").struct
    awaits_reservation = gate["cause"].eq_missing("reservation")
    return keys.select(
        "requeued",
        "array_limit",
        "eligible_at",
        gate_cause=gate["cause"],
        gate_why=gate["why"],
        gate_rule=pl.when(awaits_reservation).then("reservation"),
        reason_cause=pl.when(~awaits_reservation).then("reason_cause"),
    )


def _gate(cause: str | pl.Expr, why: str | pl.Expr) -> pl.Expr:
    cause, why = (pl.lit(each) if isinstance(each, str) else each for each in (cause, why))
    return pl.struct(cause=cause, why=why)


def _with_requeues(keys: pl.DataFrame) -> pl.DataFrame:
    number, submitted, lasted = col("number"), col("submitted_at"), col("ended_at") - col("started_at")
    rows = keys.select(
        "cluster", "number", "job_id", "owner", "submitted_at", "started_at", "ended_at", "requeued"
    )
    rows = rows.with_row_index("row")
    # A requeue resets Submit, so without its earlier row a job shows as one with too old a number.
    by_time = rows.select("row", "cluster", number, submitted).sort(submitted, number)
    too_old = by_time.filter(number < number.shift().over("cluster"))["row"]
    repeated = rows["number"].sort().to_frame().filter(number == number.shift())["number"]
    by_job = rows.filter(number.is_in(repeated.implode())).sort("cluster", number, "job_id", submitted)
    same_job = (col(name).eq_missing(col(name).shift()) for name in ("cluster", "job_id", "owner"))
    follows = pl.all_horizontal(
        *same_job,
        submitted > submitted.shift(),
        col("requeued").shift() | (submitted - col("ended_at").shift() <= _REQUEUE_GAP),
    )

    def among(chosen: pl.Series) -> pl.Expr:
        return pl.int_range(pl.len(), dtype=pl.UInt32).is_in(chosen.implode())

    return keys.with_columns(
        again=among(by_job.filter(follows)["row"]) | col("restarted").fill_null(False),
        failed_launch=among(by_job.filter(follows & (lasted.shift() <= _FAILED_LAUNCH))["row"]),
        too_old=among(too_old),
        requeued=pl.when(among(by_job.filter(follows.shift(-1))["row"])).then(True).otherwise("requeued"),
    )


def _with_throttles(keys: pl.DataFrame) -> pl.DataFrame:
    """Only the row of unstarted tasks shows the throttle, and it reads as eligible even while held."""
    array = ("cluster", "number", "owner")
    keys = keys.with_columns(array_limit=pl.coalesce("array_limit", col("array_limit").max().over(array)))
    is_full = (col("state") == "running").sum().over(array) >= col("array_limit")
    held = ((col("state") == "pending") & is_full).fill_null(False)
    return keys.with_columns(
        never_eligible=col("never_eligible") | held,
        eligible_at=pl.when(~held).then("eligible_at"),
        asked_gate=pl.when(~held).then("asked_gate"),
    )
