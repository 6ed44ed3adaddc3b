"""The tree of accounts and their users."""

from collections import defaultdict
from collections.abc import Iterator

from waitlens.ingest.slurm.site.assembly.history import Entry, Table
from waitlens.ingest.slurm.site.sacctmgr import association_key

INHERITED = ("maxjobs", "maxtres", "maxtrespernode", "maxwall", "maxtresmins", "maxjobsaccrue")
SHARED = ("grptres", "grpjobs", "grptresmins", "grptresrunmins", "grpwall")


class Accounts:
    def __init__(self, associations: Table) -> None:
        self.associations = associations
        self.names = sorted({key.partition("|")[0] for key in associations})
        self._below: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            for above in self.lineage(name):
                self._below[above].append(name)

    def parent(self, account: str) -> str | None:
        entry = self.associations.get(association_key(account))
        return None if account == "root" else (entry and entry.get("parentname")) or "root"

    def lineage(self, account: str) -> list[str]:
        """The account, then each above it."""
        found = [account]
        while (parent := self.parent(found[-1])) and parent not in found:
            found.append(parent)
        return found

    def within(self, account: str) -> list[str]:
        """The account and all below it."""
        return self._below[account]

    def capped_without_members(self) -> list[str]:
        """Accounts with a group limit and no users, where no export says which accounts lie below them."""
        if any("parentname" in entry.fields for entry in self.associations.values()):
            return []
        used = {"root"} | {account for account, user, _, _ in self.rows() if user}
        return [
            account for account, _, _, entry in self.rows() if account not in used and entry.having(SHARED)
        ]

    def lacks_accounts(self) -> bool:
        """Whether users are listed without their account's own row, as PrivateData=users shows them."""
        return any(association_key(name) not in self.associations for name in self.names)

    def rows(self) -> Iterator[tuple[str, str, str, Entry]]:
        """Account, user (empty for the account's own row), partition and fields."""
        for key, entry in self.associations.items():
            account, user, partition = key.split("|", 2)
            yield account, user, partition, entry


def without_inherited(associations: Table) -> Table:
    """sacctmgr repeats a parent's Max limits on every row below it. This keeps each where it was set."""
    accounts, table = Accounts(associations), dict(associations)
    for account, user, partition, entry in accounts.rows():
        if not (own := entry.having(INHERITED)):
            continue
        above = account if user else accounts.parent(account)
        if above and (parent := associations.get(association_key(above))):
            repeated = {name: "" for name in own if entry.get(name) == parent.get(name)}
            key = association_key(account, user, partition)
            table[key] = Entry(entry.fields | repeated, entry.source_id, entry.line)
    return table
