"""Writes the pages of the manual, and the tables in them, that follow from the code."""

import ast
import inspect
import json
import re
from pathlib import Path

import duckdb
import typer

from waitlens import compiled
from waitlens.cli.app import build_app
from waitlens.explain.amounts import duration
from waitlens.explain.causes import words
from waitlens.explain.findings import WORDS as PATTERN_WORDS
from waitlens.explain.vocabulary import ASSUMPTIONS
from waitlens.findings.detectors import DETECTORS
from waitlens.ingest.tables.events.checking import json_schema
from waitlens.model.causes import CAUSES, SEGMENTS
from waitlens.model.ceilings import CEILINGS
from waitlens.pipeline.findings_table import COLUMNS
from waitlens.replay.keys import spelled
from waitlens.replay.policies import POLICIES
from waitlens.replay.policy_file import KEYS
from waitlens.store import schema
from waitlens.store.comments import described_macros, described_views

DOCS = Path(__file__).resolve().parents[1] / "docs"

_GENERATED = "<!-- Written by scripts/write_docs.py. Change {}, then run that. -->"

_SCHEMA = """# Schema

These views are the store's public surface, and their comments are also in the file. The schema `internal` may
change with any release. Times are `TIMESTAMPTZ`, durations are seconds, and null means that no source says.
[The store](store.md) tells how to connect, and the [cookbook](cookbook.md) has queries to start from.
"""

_FINDINGS_TABLE = """One row per month and pattern found. It follows your [settings](settings.md), so it is not
in the file: `waitlens sql` and the Python API work it out for a query that names it."""

_COMMANDS = """# Commands

The store is `--db FILE`, else `$WAITLENS_DB`, else `./waitlens.duckdb`. `--json` puts one JSON document and
nothing else on standard output; progress and warnings go to standard error.

| Exit | Meaning |
|---|---|
| 0 | Done, perhaps with warnings. |
| 1 | The input or the store is at fault. The message names the file and the way out. |
| 2 | Wrong usage. |
| 3 | `check` found something, or cannot see the queue as it is now. |
"""

_SEGMENTS_LAST = (
    "from submission until its owner's own conditions are met",
    "until approvals and limits let it compete",
    "until all its resources are allocated",
    "until its process runs",
    "until its first training step",
    "from its end until its resources are back",
)
_FINDINGS = """# Findings

A finding is a pattern on top of [causes](causes.md), with its evidence, its cost and one change that answers it.
[`review`](review.md) lists those of a period, the costliest first. Those marked * also appear in the `diagnose` of a
job that they concern. A detector whose sources are missing stays silent.

{table}
Change a threshold in [waitlens.toml](settings.md):

```toml
[thresholds.starvation]
min_seconds = "2h"
```

| Threshold | Meaning |
|---|---|
| `min_seconds`, `wait_share` | The pattern's causes took this long, and this share of the job's queued time. |
| `queued_share`, `use_share` | It took this share of all queued time, or wasted this share of the GPU-hours used. |
| `run_share` | The wait was at least this share of the job's run. |
| `jobs`, `job_share`, `period_seconds` | The fewest jobs, and the shortest period, that are enough to judge. |
| `priority_gap` | Two priorities differ by more than this share of the larger. |
| `target_seconds`, `raise_by` | What the advice proposes. A quota is raised by at least one of the jobs that it held. |

The cost is in GPU-hours: of waiting (hours, times the GPUs asked for), held idle, or lost. Findings can share a wait,
so costs do not add up. Patterns that compare a wait with the jobs that ran during it examine at most the 500 costliest.

In JSON a finding has `pattern`, `title`, `summary`, `evidence`, `jobs` (the worst 50), `job_count`, `gpu_hours` (null
if unknown), `cost_is`, `owner`, `advice`, and `changes`: the [replay](replay.md) keys that try the advice.

## Adding a detector

In the module of its topic, add its query to `store/reads/findings/`, a function and a `Detector` to
`findings/detectors/`, and its words to `explain/findings/`. The same query serves one job and a period.
"""


def findings_page() -> str:
    def shown(key: str, value: float) -> str:
        return f"`{key}` {duration(value) if key.endswith('seconds') else format(value, 'g')}"

    rows = [
        (
            f"`{each.pattern}`" + " *" * each.in_diagnosis,
            PATTERN_WORDS[each.pattern].meaning,
            ", ".join(shown(*item) for item in each.thresholds.items()),
        )
        for each in DETECTORS
    ]
    page = _FINDINGS.format(table=_table(("Pattern", "What it means", "Thresholds"), rows))
    return "\n".join([_GENERATED.format("src/waitlens/explain/findings"), page])


_KEYS = """# Keys of a replay

Give these to `--set` or `--sweep`, or in a file for `--policy`. [Policies](policies.md) has examples. A key that the
ingested configuration sets has that value instead of its default. Seconds may be written like `15m`, `2h` or `1w`.
"""


def schema_page() -> str:
    with duckdb.connect() as db:
        schema.create(db)
        schema.define_views(db)
        described = described_views(db) + described_macros(db)
    parts = [_GENERATED.format("src/waitlens/store/sql/comments.toml"), _SCHEMA]
    for view in described:
        rows = [
            (f"`{name}`", kind.replace("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"), meaning)
            for name, kind, meaning in view.columns
        ]
        parts.append(f"## `{view.name}`\n\n{view.about}\n\n{_table(('Column', 'Type', 'Meaning'), rows)}")
    rows = [(f"`{name}`", *rest) for name, rest in COLUMNS.items()]
    parts.append(f"## `findings`\n\n{_FINDINGS_TABLE}\n\n{_table(('Column', 'Type', 'Meaning'), rows)}")
    return "\n".join(parts)


def commands_page() -> str:
    parts = [_GENERATED.format("the help in src/waitlens/cli"), _COMMANDS]
    for name, command in typer.main.get_command(build_app()).commands.items():
        shown = [parameter for parameter in command.params if not parameter.hidden]
        arguments = [_spelling(each) for each in shown if each.param_type_name == "argument"]
        rows = [(f"`{_spelling(each)}`", _meaning(each)) for each in shown]
        usage = " ".join(["waitlens", name, *arguments])
        parts.append(f"## `{usage}`\n\n{_about(command.help)}\n\n{_table(('Takes', 'Meaning'), rows)}")
    return "\n".join(parts)


def limits_page() -> str:
    rows = [(each.shown, each.way_out) for each in CEILINGS]
    about = "# Limits on input\n\nEach holds for one file. A refusal names the limit.\n"
    return "\n".join(
        [_GENERATED.format("src/waitlens/model/ceilings.py"), about, _table(("At most", "Way out"), rows)]
    )


def runbook_page() -> str:
    rows = [(f"`{name}`", words(name).meaning, words(name).remedy) for name in CAUSES]
    return _with_tables("runbook.md", causes=_table(("Cause", "It waited because", "What to do"), rows))


def causes_page() -> str:
    assumptions = [(f"`{name}`", says) for name, says in ASSUMPTIONS.items()]
    segments = [
        (
            f"`{segment}`",
            lasts,
            ", ".join(f"`{name}`" for name, entry in CAUSES.items() if entry.segment == segment),
        )
        for segment, lasts in zip(SEGMENTS, _SEGMENTS_LAST, strict=True)
    ]
    return _with_tables(
        "causes.md",
        segments=_table(("Segment", "Lasts", "Causes"), segments),
        assumptions=_table(("Assumption", "Meaning"), assumptions),
    )


def _with_tables(page: str, **tables: str) -> str:
    """A page that is written by hand, but for the table under each line `<!-- generated: NAME -->`."""
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.sub(
        r"(<!-- generated: (\w+) -->\n)(?:\|.*\n)*", lambda found: found[1] + tables[found[2]], text
    )


def _topic(policy: type) -> str:
    """Its module's first line, from the source: a compiled module has no docstring."""
    source = (compiled.PACKAGE.parent / policy.__module__.replace(".", "/")).with_suffix(".py")
    return (
        ast.get_docstring(ast.parse(source.read_text(encoding="utf-8"))).partition("\n")[0].removesuffix(".")
    )


def policy_keys_page() -> str:
    parts, topics = [_GENERATED.format("the keys in src/waitlens/replay"), _KEYS], {}
    for policy in POLICIES:
        for key in policy.keys:
            topics.setdefault(key.name, _topic(policy))
    tables = {}
    for name, key in KEYS.items():
        takes = ", ".join(f"`{choice}`" for choice in key.choices) or key.kind
        [default] = spelled({"": key.default or None if key.kind == "names" else key.default})
        row = (f"`{name.replace('*', 'NAME')}`", takes, f"`{default[1:]}`", key.help.replace("*", "\\*"))
        tables.setdefault(topics.get(name, "The main pass"), []).append(row)
    parts += [
        f"## {topic}\n\n{_table(('Key', 'Takes', 'Default', 'Meaning'), rows)}"
        for topic, rows in tables.items()
    ]
    return "\n".join(parts)


def event_schema() -> str:
    innermost = re.compile(r"\[[^\[\]{}]*\]|\{[^\[\]{}]*\}")
    return (
        innermost.sub(lambda found: json.dumps(json.loads(found[0])), json.dumps(json_schema(), indent=2))
        + "\n"
    )


def _about(text: str) -> str:
    lines = (line.partition("waitlens ") for line in inspect.cleandoc(text).splitlines())
    return "\n".join(
        f"{before}`{word}{rest}`" if word and before.strip() in ("", "Example:") else before + word + rest
        for before, word, rest in lines
    )


def _spelling(parameter) -> str:
    if parameter.param_type_name == "argument":
        return (parameter.metavar or parameter.name.upper()) + "..." * (parameter.nargs != 1)
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    if parameter.is_flag:
        return flags
    return f"{flags} {parameter.metavar or parameter.name.upper()}"


def _meaning(parameter) -> str:
    default = parameter.default
    has_default = default not in (None, False, (), []) and not callable(default)
    return (parameter.help or "") + (f" Default: `{default}`." if has_default else "")


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], ""])


PAGES = {
    "schema.md": schema_page,
    "commands.md": commands_page,
    "findings.md": findings_page,
    "limits.md": limits_page,
    "runbook.md": runbook_page,
    "causes.md": causes_page,
    "policy-keys.md": policy_keys_page,
    "event-format.schema.json": event_schema,
}

if __name__ == "__main__":
    for file_name, page in PAGES.items():
        (DOCS / file_name).write_text(page(), encoding="utf-8")
