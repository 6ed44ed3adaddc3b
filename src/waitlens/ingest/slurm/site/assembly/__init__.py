"""Turns the notes of every Slurm source into dated nodes, limits and settings, and into periods."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site import controller_log, scontrol
from waitlens.ingest.slurm.site.assembly import limits, nodes, outages, reservations, settings
from waitlens.ingest.slurm.site.assembly.accounts import Accounts
from waitlens.ingest.slurm.site.assembly.changes import Rules
from waitlens.ingest.slurm.site.assembly.conf_files import add_conf_files
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import LATEST, History
from waitlens.ingest.slurm.site.assembly.holds import holds
from waitlens.ingest.versions import versions
from waitlens.model.records import Limit, Node, Record, Setting
from waitlens.model.wording import listing


def assemble(archive: Archive, facts: Facts) -> None:
    history = History()
    add_conf_files(history, archive.notes("conf"))
    history.add_listings(archive.notes("config", "nodes", "gres", "racks", "partitions", "qos", "tres"), None)
    config = Config(history.at("config", LATEST))
    # One accounting database may serve several clusters.
    cluster = config.get("ClusterName").lower() or None
    if cluster or _lists_one_cluster(archive, facts):
        history.add_listings(archive.notes("assoc"), cluster)
    rules = Rules(history, archive.notes("transaction"), cluster)

    records: Iterable[Record] = chain(
        _nodes(history, facts),
        _limits(history, rules),
        _settings(history, rules),
        _visibility(archive, config, facts),
        rules.events(),
        outages.outages(archive.notes(*outages.KINDS), cluster),
        reservations.reservations(
            archive.notes(*reservations.KINDS), Accounts(history.at("assoc", LATEST)), cluster
        ),
        holds(archive),
    )
    for record in records:
        facts.add(record)
    _vouch(archive, history, config, rules, facts)


def _lists_one_cluster(archive: Archive, facts: Facts) -> bool:
    names = sorted({json.loads(note.body)["cluster"] for note in archive.notes("assoc")} - {None})
    if len(names) > 1:
        facts.remarks.append(
            f"The associations are of several clusters ({listing(names)}), so none is used. "
            "Load slurm.conf or scontrol show config to say which this is."
        )
    return len(names) <= 1


def _moments(exports: list[int], changes: list[int]) -> list[int]:
    """When to take stock: at each export and change, and just before the first change."""
    return sorted({*exports, *changes, *(time - 1 for time in changes[:1])}) if exports else []


def _nodes(history: History, facts: Facts) -> list[Node]:
    seen = ((time, nodes.nodes_at(history, time)) for time in history.changes(*nodes.KINDS))
    found = versions(seen, lambda node: node.name)
    if found:
        facts.provides.add("nodes")
    elif history.at("nodes", LATEST):
        facts.remarks.append(
            "The node list has no GRES column, so it is not used. Load scontrol -a show nodes."
        )
    return found


def _limits(history: History, rules: Rules) -> list[Limit]:
    def at(time: int) -> list[Limit]:
        config, partitions = Config(history.at("config", time)), history.at("partitions", time)
        return limits.limits(config, partitions, rules.at("qos", time), rules.at("assoc", time))

    changes = sorted(rules.times("qos") + rules.times("assoc"))
    times = _moments(history.changes("config", "partitions", "qos", "assoc"), changes)
    return versions(((time, at(time)) for time in times), limits.identity)


def _settings(history: History, rules: Rules) -> list[Setting]:
    def at(time: int) -> list[Setting]:
        config, partitions = Config(history.at("config", time)), history.at("partitions", time)
        return list(settings.settings(config, partitions, rules.at("qos", time)))

    times = _moments(history.changes("config", "partitions", "qos"), rules.times("qos"))
    shares = (
        (time, list(settings.share_settings(history.at("assoc", time)))) for time in history.changes("assoc")
    )
    return versions(((time, at(time)) for time in times), settings.identity) + versions(
        shares, settings.identity
    )


def _visibility(archive: Archive, config: Config, facts: Facts) -> Iterator[Setting]:
    """PrivateData hides other users' jobs from most accounts, but not from an operator's."""
    told = list(archive.notes("visibility"))
    private = config.table.get("privatedata") if config.hides_jobs else None
    if told:
        hidden, source_id, line = json.loads(told[-1].body)["hidden"], told[-1].source_id, told[-1].line
    elif private:
        hidden, source_id, line = len(archive.owners(2)) == 1, private.source_id, private.line
    else:
        if config.is_whole:
            facts.provides.add("all_jobs")
        return
    if hidden:
        yield Setting(source_id=source_id, line=line, scope="cluster", key="jobs_hidden", value="true")
    elif told:
        facts.provides.add("all_jobs")


def _gaps_in_limits(history: History) -> Iterator[str]:
    """Limits that are listed but cannot be applied."""
    if relative := [name for name, entry in history.at("qos", LATEST).items() if limits.percentages(entry)]:
        yield f"The resource limits of QOS {listing(relative)} are percentages (Flags=Relative), and are not applied."
    if parents := Accounts(history.at("assoc", LATEST)).capped_without_members():
        yield (
            f"Nothing says which accounts share the limits of {listing(parents)}. "
            "Export the associations with the ParentName column."
        )


def _vouch(archive: Archive, history: History, config: Config, rules: Rules, facts: Facts) -> None:
    listed = {note.key for note in archive.notes("limits_listed")}
    if config.is_whole:
        facts.provides.add("settings")
    gaps = list(_gaps_in_limits(history)) if config.enforces_limits else []
    facts.remarks += gaps
    if not config.enforces_limits or (listed == {"qos", "assoc"} and history.changes("assoc") and not gaps):
        facts.provides.add("limits")
    # What the controller has forgotten by the time that it is asked, its log has told, but for repeats.
    logged = {controller_log.NAME, scontrol.RESERVATIONS} <= {source.format for source in archive.sources()}
    if logged and not reservations.any_recurs(archive.notes("reservation")):
        facts.provides.add("reservations")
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
