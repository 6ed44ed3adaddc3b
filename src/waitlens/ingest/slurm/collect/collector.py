"""Collects in order: the settings, accounting, nodes and rules, and last the queue as it is now."""

import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo
from itertools import islice

import polars as pl

from waitlens.ingest.commands import Collection, Known, Wanted
from waitlens.ingest.slurm.collect import periods
from waitlens.ingest.slurm.collect.client import Client
from waitlens.ingest.slurm.collect.configs import Configs
from waitlens.ingest.slurm.collect.periods import Period
from waitlens.ingest.slurm.site.exports import site_commands
from waitlens.model.errors import UsageError, WaitlensError
from waitlens.model.units import DAY
from waitlens.model.wording import duration
from waitlens.model.zones import zone_named

PROGRAM = "scontrol"
JOB = r"[^-/,][^/,]*"  # an id or a name

_JOB_ID = r"[0-9]{1,10}(?:[_+][0-9]{1,10})?"
_CONFIG = "scontrol-config.txt"
_TOPOLOGY, _LICENSES, _CHANGES = "scontrol-topology.txt", "scontrol-licenses.txt", "sacctmgr-transactions.txt"
_RULES = ("sacctmgr-qos.txt", "sacctmgr-qos-accrual.txt", "sacctmgr-assoc.txt", "sacctmgr-tres.txt")
_TOO_LARGE = "exceeds size limit"
_SHORTEST_WINDOW = 60
_IDS_PER_QUERY = 500
_MOST_IDS = 20_000
_BEFORE_JOB, _AFTER_JOB = 6 * 3600, 3600  # around its wait, to find a normal job to compare it with
_STILL_IN_QUEUE = 120  # seconds for which the controller is trusted to remember a job that has ended


def collect(run: Collection, wanted: Wanted) -> None:
    if wanted.watch:
        raise UsageError("--watch is for Kubernetes. Slurm keeps its history: run `collect slurm` from cron.")
    if wanted.job and not re.fullmatch(JOB, wanted.job):
        raise UsageError(f"{wanted.job} is not a Slurm job's id, such as 12345 or 12345_7, or its name.")
    _Collector(run, wanted).collect()


class _Collector:
    def __init__(self, run: Collection, wanted: Wanted) -> None:
        self._run = run
        self._wanted = wanted
        self._zone = zone_named(run.manifest.zone)
        self._client = Client(run)

    def collect(self) -> None:
        configs, wanted = self._configs(), self._wanted
        known = wanted.known(configs.cluster)
        if not configs.has_accounting:
            self._without_accounting(configs)
            return
        since = periods.resume_from(known.periods, wanted.now) if wanted.since is None else wanted.since
        period = self._period_of(wanted.job, known, configs) if wanted.job else (since, wanted.now)
        period = self._unpurged(period, configs.kept_since(wanted.now))
        holes = periods.missing(period, known.periods)
        if self._history(period, holes, configs.longest_window):
            self._never_eligible(holes, known.open_jobs, configs.next_number)
        began = min(holes, default=period)[0]
        is_refresh = wanted.job and known.has_rules and any(began <= ended for _, ended in known.periods)
        self._site(configs, began, only_new=bool(is_refresh))
        if period[1] == wanted.now:
            self._up_to_now()

    def _configs(self) -> Configs:
        run = self._run
        self._client.save(_CONFIG, site_commands("")[_CONFIG], run.failures)
        configs = Configs(self._saved(_CONFIG) or "", "")
        run.manifest.cluster, run.manifest.address = configs.cluster, configs.address
        self._wanted.check_address(run)
        if configs.has_accounting:
            configs = Configs(configs.controller, self._client.ask("sacctmgr", "show", "config"))
        run.manifest.jobs_hidden = configs.hide_jobs(self._client)
        if run.manifest.jobs_hidden:
            run.warnings.append(
                "PrivateData hides other users' jobs from this account, so what stood in a job's way cannot "
                "be seen. An operator's account can collect everything."
            )
        return configs

    def _saved(self, name: str) -> str | None:
        run = self._run
        return (
            (run.folder / name).read_text(errors="replace")
            if run.folder and name in run.manifest.files
            else None
        )

    def _site(self, configs: Configs, since: int, only_new: bool = False) -> None:
        """With `only_new`, the store has the rules as they were at `since`."""
        commands = site_commands(_written(since, self._zone))
        needless = {_CONFIG, _CHANGES}
        needless |= {_TOPOLOGY} if only_new or not configs.has_topology else set()
        needless |= {_LICENSES} if only_new and not configs.has_licenses else set()
        if not configs.has_accounting:
            needless |= {name for name, argv in commands.items() if argv[0] != PROGRAM}
        elif self._client.save(_CHANGES, commands[_CHANGES], self._run.warnings) and only_new:
            has_rows = len((self._saved(_CHANGES) or "").splitlines()) > 1
            needless |= set() if has_rows or not configs.shows_changes else set(_RULES)
        for name, argv in commands.items():
            if name not in needless:
                self._client.save(name, argv, self._run.warnings)

    def _without_accounting(self, configs: Configs) -> None:
        """The controller lists every job of its last few minutes."""
        self._run.warnings.append(
            f"This cluster keeps no accounting, so only the last {duration(configs.memory_seconds)} can be seen. "
            "Collecting that often keeps a history."
        )
        self._site(configs, self._wanted.now)
        if (queue := self._queue()) is not None:
            now = self._run.manifest.jobs_until = int(time.time())
            self._run.manifest.jobs_from = now - configs.memory_seconds
            if self._wanted.job and self._run.folder and not self._wanted.address:
                self._attempts_of(self._wanted.job, [queue])

    def _period_of(self, job: str, known: Known, configs: Configs) -> Period:
        job, now, client = re.sub(r"^(\d+)\+\d+$", r"\1", job), self._wanted.now, self._client
        submitted = [at for name, at in known.open_jobs.items() if job in (name, name.partition("_")[0])]
        if submitted:
            return min(min(submitted) - _BEFORE_JOB, self._wanted.since or now), now
        if re.fullmatch(_JOB_ID, job):
            listings = [client.queue("scontrol-job.txt", job), client.accounting("sacct-job.txt", "-j", job)]
        else:  # a job that is open is in any window that ends now
            window = ("-S", _written(now - configs.longest_window, UTC), "-E", _written(now, UTC))
            listings = [client.accounting("sacct-job.txt", f"--name={job}", *window)]
            if listings[0] is None or listings[0].is_empty():  # but for one that is not eligible
                listings.append(client.queue("scontrol-job.txt"))
        if self._run.folder is None:
            return now - DAY, now
        began, ended = _wait_of_newest(self._attempts_of(job, listings), now)
        return min(began - _BEFORE_JOB, self._wanted.since or began), min(now, ended + _AFTER_JOB)

    def _attempts_of(self, job: str, listings: list[pl.DataFrame | None]) -> pl.DataFrame:
        is_it = pl.any_horizontal(pl.col("job_id", "alias", "array_id", "name") == job)
        found = [attempts.filter(is_it) for attempts in listings if attempts is not None]
        if not any(attempts.height for attempts in found):
            private = ", or PrivateData hides it from this account" if self._run.manifest.jobs_hidden else ""
            raise WaitlensError(" ".join(self._run.failures) or f"Slurm knows no job {job}{private}.")
        return pl.concat(found)

    def _unpurged(self, period: Period, kept_since: int | None) -> Period:
        if kept_since is None or kept_since <= period[0]:
            return period
        self._run.warnings.append(
            f"PurgeJobAfter lets the database drop jobs from before {_written(kept_since, self._zone)}, "
            "so that time is not collected."
        )
        return min(kept_since, period[1]), period[1]

    def _history(self, period: Period, holes: list[Period], longest: int) -> bool:
        """Whether every window was fetched. The manifest vouches for as much as was."""
        self._run.manifest.jobs_until = period[1]
        for began, ended in (window for hole in holes for window in periods.windows(hole, longest)):
            if not self._window(began, ended):
                self._run.failures.append(
                    f"Jobs before {_written(ended, self._zone)} are missing; "
                    f"`--since {_written(period[0], self._zone)}` fetches them."
                )
                return False
            self._run.manifest.jobs_from = began
        return True

    def _window(self, began: int, ended: int) -> bool:
        start, end = _written(began, UTC), _written(ended, UTC)
        name = f"sacct-{start.replace(':', '')}.txt"
        problems: list[str] = []
        if self._client.accounting(name, "-S", start, "-E", end, problems=problems) is not None:
            return True
        if ended - began > _SHORTEST_WINDOW and _TOO_LARGE in "".join(problems):
            middle = (began + ended) // 2
            return self._window(middle, ended) and self._window(began, middle)
        self._run.failures += problems
        return False

    def _never_eligible(self, holes: list[Period], open_jobs: Iterable[str], next_number: int) -> None:
        if self._run.folder is None:
            self._client.accounting("sacct-by-id-1.txt", "-j", "IDS_THAT_NO_WINDOW_LISTED")
        seen = self._client.seen
        numbers = seen.vanished(open_jobs)
        for hole in () if self._run.manifest.jobs_hidden else holes:  # hidden jobs leave gaps too
            newest = next_number if hole[1] == self._wanted.now else None
            numbers += islice(seen.unlisted(hole, newest), _MOST_IDS + 1)
        if len(numbers) > _MOST_IDS:
            self._run.warnings.append(
                f"Only {_MOST_IDS:,} unlisted job ids were looked up, so older jobs that were cancelled "
                "before they became eligible may be missing."
            )
        numbers = list(dict.fromkeys(numbers))[:_MOST_IDS]
        for query, first in enumerate(range(0, len(numbers), _IDS_PER_QUERY), 1):
            ids = ",".join(map(str, numbers[first : first + _IDS_PER_QUERY]))
            if self._client.accounting(f"sacct-by-id-{query}.txt", "-j", ids) is None:
                return

    def _up_to_now(self) -> None:
        """The queue has what changed while the rest was collected, so the period runs on to this moment."""
        began, now = self._wanted.now, int(time.time())
        caught_up = now - began <= _STILL_IN_QUEUE or self._window(began, now)
        if self._queue() is not None and caught_up:
            self._run.manifest.jobs_until = int(time.time())

    def _queue(self) -> pl.DataFrame | None:
        self._client.save("sprio.txt", ["sprio", "-l"], [])  # it fails where priorities have no factors
        return self._client.queue("scontrol-jobs.txt")


def _wait_of_newest(attempts: pl.DataFrame, now: int) -> Period:
    """From submission to the last start, of the newest job among those that shared an id."""
    submitted = pl.col("submitted_at")
    is_earlier_job = pl.col("requeued").is_null() & (pl.col("ended_at") < submitted.max() - DAY)
    newest = attempts.filter(~is_earlier_job.fill_null(False))
    began, ended = newest.select(submitted.min(), pl.coalesce("started_at", "ended_at", now).max()).row(0)
    return began, ended


def _written(time: int, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(time, zone):%Y-%m-%dT%H:%M:%S}"
