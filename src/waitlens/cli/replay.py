"""waitlens replay"""

from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from waitlens.cli.options import DEFAULT_DB, Cluster, Db, Html, Json, Redact
from waitlens.cli.output import save, save_pages
from waitlens.explain.language import _
from waitlens.model.errors import UsageError

if TYPE_CHECKING:
    from waitlens.replay.experiment import Experiment

Policies = Annotated[
    list[Path] | None,
    typer.Option(
        "--policy",
        metavar="FILE",
        help="A TOML file of changes, or a recipe such as short-long. Each is a scenario.",
    ),
]
Sets = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one key, in every scenario.")
]
Sweeps = Annotated[
    list[str] | None, typer.Option("--sweep", metavar="KEY=A,B,C", help="One scenario for each value.")
]
ShowPolicy = Annotated[bool, typer.Option("--show-policy", help="Print the rules as a TOML file to edit.")]
From = Annotated[
    str | None, typer.Option("--from", metavar="TIME", help="Begin from the recorded state at this time.")
]
To = Annotated[
    str | None, typer.Option("--to", metavar="TIME", help="Leave out jobs submitted from then on.")
]
Draws = Annotated[
    int | None,
    typer.Option(
        "--draws", metavar="N", min=1, max=1000, help="Runs of each scenario. Default: 9, or fewer if large."
    ),
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="Picks the draws.")]
Calibrate = Annotated[
    bool | None,
    typer.Option(
        "--calibrate/--no-calibrate",
        help="Infer downtime, limits per person and the order. Default: where that comes closer to history.",
    ),
]
JobsOut = Annotated[
    Path | None, typer.Option("--jobs-out", metavar="FILE.csv", help="Write each job's results.")
]

_MOST_SCENARIOS = 64


def command(
    policies: Policies = None,
    sets: Sets = None,
    sweeps: Sweeps = None,
    show_policy: ShowPolicy = False,
    began: From = None,
    ended: To = None,
    draws: Draws = None,
    seed: Seed = 0,
    calibrate: Calibrate = None,
    jobs_out: JobsOut = None,
    html: Html = None,
    as_json: Json = False,
    redact: Redact = False,
    db: Db = DEFAULT_DB,
    cluster: Cluster = None,
) -> None:
    """Replay history under other rules, and say who gains and who loses.

    Example: waitlens replay --set backfill=easy --set quota.eval.gpus=24
    """
    from waitlens.cli.bounds import bounds
    from waitlens.explain.replay.document import replay_document
    from waitlens.pipeline.opening import open_store
    from waitlens.replay.experiment import Experiment
    from waitlens.replay.policy_file import assignment, checked
    from waitlens.report.blocks_terminal import print_report
    from waitlens.report.replay import report
    from waitlens.report.terminal import print_json, progress
    from waitlens.store.redacted import redacted

    common = checked(dict(assignment(text, "--set") for text in sets or ()))
    scenarios = _scenarios(policies or [], common, sweeps or [])
    if show_policy and (len(scenarios) > 1 or jobs_out or html):
        raise UsageError(
            "--show-policy prints one set of rules and replays nothing. Leave out the other options."
        )
    store = open_store(db, cluster)
    if redact:
        store = redacted(store)
    with progress(_("Reading the jobs")) as advance:
        experiment = Experiment(
            store,
            *bounds(store.zone, began, ended),
            draws=draws,
            seed=seed,
            facts=common,
            calibrated=calibrate,
        )
        replayed = (
            None
            if show_policy
            else experiment.report(scenarios, lambda share: advance(share, _("Replaying")))
        )
    if replayed is None:
        _show_policy(experiment, next(iter(scenarios.values()), {}), as_json)
        return

    if jobs_out:
        from waitlens.report.replay_jobs import jobs_csv

        save(jobs_out, jobs_csv(experiment.job_results(), len(scenarios)), store)
    if html:
        save_pages(report(replayed, store.cluster, full=True), html, None, store)
    if as_json:
        print_json(replay_document(replayed))
    else:
        print_report(report(replayed, store.cluster, full=False))


def _scenarios(policies: list[Path], common: dict[str, Any], sweeps: list[str]) -> dict[str, dict[str, Any]]:
    """Each file with each combination of swept values, by name. A sweep overrides --set, and that a file."""
    from waitlens.replay.keys import spelled
    from waitlens.replay.policy_file import assignment, checked, read_policy

    stems = [path.stem for path in policies]
    files = {path.stem if stems.count(path.stem) == 1 else str(path): read_policy(path) for path in policies}
    swept = [
        [(key, value) for value in values.split(",")]
        for key, values in (assignment(text, "--sweep") for text in sweeps)
    ]
    scenarios: dict[str, dict[str, Any]] = {}
    for (stem, changes), chosen in product((files or {"": {}}).items(), product(*swept)):
        values = checked(dict(chosen))
        if name := " ".join([stem, *spelled(values)]).strip() or " ".join(spelled(common)):
            scenarios[name] = changes | common | values
        if len(scenarios) > _MOST_SCENARIOS:
            raise UsageError(
                f"That makes more than {_MOST_SCENARIOS} scenarios. Sweep fewer values at a time."
            )
    return scenarios


def _show_policy(experiment: "Experiment", asked: dict[str, Any], as_json: bool) -> None:
    from waitlens.explain.replay.summary import unmodelled
    from waitlens.replay.policy_file import as_toml
    from waitlens.report.terminal import print_json

    rules = experiment.baseline_rules | experiment.changes(asked)
    not_modelled = list(map(unmodelled, experiment.not_modelled))
    if as_json:
        print_json({"schema_version": 1, "rules": rules.values, "not_modelled": not_modelled})
        return
    remarks = ["Edit this and pass it to --policy. A key that is left out keeps its recorded value."]
    print(as_toml(rules, remarks + [f"Not modelled: {each}" for each in not_modelled]), end="")
