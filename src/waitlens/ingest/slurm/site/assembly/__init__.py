"""Turns the notes of every Slurm source into dated nodes, limits and settings, and into periods."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import chain, groupby, pairwise
from operator import itemgetter

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm import durations
from waitlens.ingest.slurm.jobs import READERS as JOB_READERS
from waitlens.ingest.slurm.site import controller_log
from waitlens.ingest.slurm.site.assembly import jobs, limits, outages, reservations, settings
from waitlens.ingest.slurm.site.assembly.accounts import Accounts
from waitlens.ingest.slurm.site.assembly.changes import Rules
from waitlens.ingest.slurm.site.assembly.conf_files import add_conf_files
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import LATEST, SAME_EXPORT_SECONDS, History
from waitlens.ingest.slurm.site.assembly.holds import holds
from waitlens.ingest.slurm.site.assembly.sites import Sites
from waitlens.ingest.versions import setting_identity, versions
from waitlens.model.records import Limit, Node, Record, Setting
from waitlens.model.wording import listing

_RULED = ("partitions", "qos", "assoc")
_JOB_FORMATS = {reader.name for reader in JOB_READERS} - {"sprio"}


def assemble(archive: Archive, facts: Facts) -> None:
    history = History()
    add_conf_files(history, archive.notes("conf"))
    history.add_listings(
        archive.notes("config", "nodes", "gres", "racks", "partitions", "licenses", "qos", "tres"), None
    )
    config = Config(history.at("config", LATEST))
    # One accounting database may serve several clusters.
    cluster = config.get("ClusterName").lower() or None
    if cluster or _lists_one_cluster(archive, facts):
        history.add_listings(archive.notes("assoc"), cluster)
    rules = Rules(history, archive.notes("transaction"), archive.notes("partition_set"), cluster)

    sites = Sites(history, rules)
    accounts = Accounts(history.at("assoc", LATEST))
    nodes = _nodes(history, sites, facts)
    machines = sites.at(sites.times[-1]).machines if sites.times else {}
    reserved = list(reservations.reservations(archive, accounts, cluster, machines))
    capped = _limits(archive, history, rules)

    records: Iterable[Record] = chain(
        nodes,
        capped,
        _with_ageing(archive, config, _settings(history, rules)),
        _only_ended(archive),
        _visibility(archive, config, facts),
        rules.events(),
        outages.outages(archive.notes(*outages.KINDS), cluster),
        reserved,
        holds(archive),
    )
    for record in records:
        facts.add(record)
    jobs.complete(archive, sites, reserved, capped, facts)
    _vouch(archive, history, config, rules, facts)


def _lists_one_cluster(archive: Archive, facts: Facts) -> bool:
    names = sorted({json.loads(note.body)["cluster"] for note in archive.notes("assoc")} - {None})
    if len(names) > 1:
        facts.remarks.append(
            f"The associations are of several clusters ({listing(names)}), so none is used. "
            "Load slurm.conf or scontrol show config to say which this is."
        )
    return len(names) <= 1


def _nodes(history: History, sites: Sites, facts: Facts) -> list[Node]:
    found = versions(((time, sites.nodes_at(time)) for time in sites.times), lambda node: node.name)
    if found:
        facts.provides.add("nodes")
    elif history.at("nodes", LATEST):
        facts.remarks.append(
            "The node list has no GRES column, so it is not used. Load scontrol -a show nodes."
        )
    return found


def _limits(archive: Archive, history: History, rules: Rules) -> list[Limit]:
    queues = cache(lambda: set(archive.records(["queue"])["queue"].drop_nulls().unique()))

    def at(time: int) -> list[Limit]:
        config, tables = Config(history.at("config", time)), (rules.at(kind, time) for kind in _RULED)
        partitions, qos, associations = tables
        found = limits.limits(config, partitions, qos, associations, queues)
        return found + limits.licenses(config, history.at("licenses", time))

    return versions(
        ((time, at(time)) for time in rules.moments("config", "licenses", *_RULED)), limits.identity
    )


def _settings(history: History, rules: Rules) -> list[Setting]:
    def at(time: int) -> list[Setting]:
        config, racks = Config(history.at("config", time)), history.at("racks", time)
        return list(settings.settings(config, rules.at("partitions", time), rules.at("qos", time), racks))

    def shares_at(time: int) -> list[Setting]:
        return list(settings.share_settings(history.at("assoc", time), history.at("partitions", time)))

    general = ((time, at(time)) for time in rules.moments("config", "racks", "partitions", "qos"))
    shares = ((time, shares_at(time)) for time in history.changes("assoc"))
    return versions(general, setting_identity) + versions(shares, setting_identity)


def _with_ageing(archive: Archive, config: Config, found: list[Setting]) -> list[Setting]:
    """Priorities that are seen to age do so, even if the configuration that was loaded does not say how."""
    seen = list(archive.notes("ageing"))
    if not seen or any(setting.key == "weight.age" and json.loads(setting.value) for setting in found):
        return found
    max_age = durations.seconds(config.get("PriorityMaxAge")) or 0
    values = {
        "weight.age": round(json.loads(seen[-1].body)["points_per_second"] * max_age),
        "max_age": max_age,
        "inferred": ["weight.age"],
    }
    return [setting for setting in found if setting.key not in values] + [
        Setting(source_id=seen[-1].source_id, scope="cluster", key=key, value=json.dumps(value))
        for key, value in values.items()
    ]


def _only_ended(archive: Archive) -> Iterator[Setting]:
    """Unless another list has the jobs that were open when the last such export was cut."""
    cut = {note.source_id: note.observed_at or 0 for note in archive.notes("only_ended_jobs")}
    if not cut:
        return
    last = list(cut)[-1]
    for source in archive.sources():
        began_at = source.covered_from or source.observed_at - SAME_EXPORT_SECONDS
        is_then = began_at <= cut[last] <= source.observed_at + SAME_EXPORT_SECONDS
        if source.format in _JOB_FORMATS and source.source_id not in cut and is_then:
            return
    yield Setting(source_id=last, scope="cluster", key="only_ended_jobs", value="true")


def _visibility(archive: Archive, config: Config, facts: Facts) -> Iterator[Setting]:
    """PrivateData hides other users' jobs from most accounts, but not from an operator's."""
    told = [(note, json.loads(note.body)["hidden"]) for note in archive.notes("visibility")]
    private = config.table.get("privatedata") if config.hides("jobs") else None
    hiding = Setting(scope="cluster", key="jobs_hidden", value="true")
    if told:  # each collection saw the time since the one before
        runs = [list(run)[-1] for _, run in groupby(told, itemgetter(1))]
        bounds = [None, *(note.observed_at for note, _ in runs[:-1]), None]
        for (note, hidden), (began, ended) in zip(runs, pairwise(bounds), strict=True):
            if hidden:
                yield replace(hiding, source_id=note.source_id, valid_from=began, valid_until=ended)
            else:
                facts.provides.add("all_jobs")
    elif private and len(archive.owners(2)) == 1:
        yield replace(hiding, source_id=private.source_id, line=private.line)
    elif config.is_whole and not private:
        facts.provides.add("all_jobs")


def _gaps_in_limits(history: History, config: Config) -> Iterator[str]:
    """Limits that are listed but cannot be applied."""
    if relative := [name for name, entry in history.at("qos", LATEST).items() if limits.percentages(entry)]:
        yield f"The resource limits of QOS {listing(relative)} are percentages (Flags=Relative), and are not applied."
    accounts = Accounts(history.at("assoc", LATEST))
    if accounts.lacks_accounts() or (
        config.hides("users") and accounts.names and "root" not in accounts.names
    ):
        yield (
            "The associations lack the accounts above their users, so those accounts' limits are not known. "
            "Under PrivateData=users, only an operator can export them."
        )
    if parents := accounts.capped_without_members():
        yield (
            f"Nothing says which accounts share the limits of {listing(parents)}. "
            "Export the associations with the ParentName column."
        )


def _vouch(archive: Archive, history: History, config: Config, rules: Rules, facts: Facts) -> None:
    listed = {note.key for note in archive.notes("limits_listed")}
    if config.is_whole:
        facts.provides.add("settings")
    gaps = list(_gaps_in_limits(history, config)) if config.enforces_limits else []
    facts.remarks += gaps
    if not config.enforces_limits or (listed == {"qos", "assoc"} and history.changes("assoc") and not gaps):
        facts.provides.add("limits")
    # What the controller has forgotten by the time that it is asked, its log has told, but for repeats.
    formats = {source.format for source in archive.sources()}
    logged = (
        controller_log.NAME in formats
        and any(archive.notes("reservations_left"))
        and not config.hides("reservations")
    )
    if logged and not reservations.any_recurs(archive.notes("reservation")):
        facts.provides.add("reservations")
    if controller_log.NAME in formats and not formats & _JOB_FORMATS:
        facts.remarks.append(
            "The controller's log does not say what jobs asked for, so by itself it gives no waits. "
            "Load accounting too: sacct -a -D -X -P -o ALL -S START > sacct.txt"
        )
    if listed and not config.enforces_limits:
        facts.remarks.append(
            "AccountingStorageEnforce lacks limits, so those of QOS and accounts do not apply."
        )
    facts.remarks += [
        f"Some changes to limits are left out: {problem}." for problem in sorted(rules.problems)
    ]
    if rules.forgotten:
        facts.remarks.append(
            f"Nothing says what the limits of {listing(sorted(rules.forgotten))} were before they were changed, "
            "so none is applied until then. Load earlier transactions."
        )
