"""Commands in the spelling of the platform that a store came from."""

from datetime import datetime

from waitlens.ingest.spellings import HAVE_QOS, SPELLINGS
from waitlens.model.fixes import Command, Fix, JobName
from waitlens.store.open import Store
from waitlens.store.reads import job as stored


def command(store: Store, fix: Fix, job: JobName) -> Command | None:
    """Only the platform that the jobs came from can address one."""
    spell = SPELLINGS.get(stored.platform(store))
    return spell(fix, job) if spell else None


def has_qos(store: Store) -> bool:
    return stored.platform(store) in HAVE_QOS


def how_to_get(store: Store, what: str, since: int | None = None) -> list[str]:
    """The commands that fetch a key of vocabulary.COVERAGE, by default from the first submission on."""
    from waitlens.ingest.families import FAMILIES  # the readers are slow to import

    since = since or stored.first_submission(store) or store.as_of
    start = datetime.fromtimestamp(since, store.zone).strftime("%Y-%m-%dT%H:%M:%S")
    ways = {family.name: family.how_to_get for family in FAMILIES}
    commands = (way(what, start) for name in stored.families(store) if (way := ways.get(name)))
    return [command for command in commands if command][:1]
