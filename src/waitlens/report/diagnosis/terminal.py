"""A diagnosis in the terminal: the sentence, the segments, then one labelled line for each question."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from rich.console import Console
from rich.text import Text

from waitlens.model.wording import duration
from waitlens.report.diagnosis import words
from waitlens.report.diagnosis.words import Data
from waitlens.report.palette import SEGMENT_COLOURS
from waitlens.report.terminal import console, styled

Line = tuple[str, str | Text]  # a label, and what stands beside it
Lines = Iterator[Line]

_LABEL_WIDTH = 12
_BLOCKERS = 5
_PHASES = 10
_NOTICEABLE = 5  # seconds; a history with only one such delay adds nothing to the bars


def show(diagnosis: Data) -> None:
    out = console()
    out.print(styled(diagnosis["verdict"]["summary"], "bold"))
    _print(out, list(_overview(diagnosis)))
    _print(out, list(_segments(diagnosis, out)))
    for section in (_evidence, _remedies, _what_ifs, _story, _caveats):
        _print(out, list(section(diagnosis)))


def _print(out: Console, lines: list[Line]) -> None:
    if lines:
        out.print()
    for label, group in groupby(lines, key=itemgetter(0)):
        texts = [styled(content) if isinstance(content, str) else content for _, content in group]
        hanging = "  " if len(texts) > 1 else ""  # shows where one entry ends and the next begins
        width = max(20, out.width - _LABEL_WIDTH - len(hanging))
        wrapped = (text.wrap(out, width, overflow="fold") for text in texts)
        rows = [(hanging if later else "", row) for rows in wrapped for later, row in enumerate(rows)]
        for later, row in enumerate(rows):
            line = Text.assemble((("" if later else label).ljust(_LABEL_WIDTH), "cyan"), *row)
            line.rstrip()
            out.print(line, soft_wrap=True)


def _overview(diagnosis: Data) -> Lines:
    job, verdict, now = diagnosis["job"], diagnosis["verdict"], diagnosis["now"]
    yield "Job", styled(job["id"], "bold") + styled("".join(f", {part}" for part in words.about(job)))
    yield "Job", styled(f"{words.in_full(job['submitted_at'])}: {words.request(job)}", "dim")
    for notice in words.notices(diagnosis):
        yield "Note", styled(notice, "yellow")
    if verdict["cause"]:
        rest = f", {duration(verdict['seconds'])}, {words.grounds(verdict)}"
        yield "Cause", styled(words.ruled(verdict), "bold") + styled(rest)
        if verdict["cause"] == "unknown" and job["scheduler_reason"]:
            yield "Cause", f"The scheduler's own last reason: {words.shortened(job['scheduler_reason'], 110)}"
        yield "Whose", f"{diagnosis['responsibility']['title']}. {diagnosis['responsibility']['why']}"
        yield "Others", f"{diagnosis['crowd']['title']}. {diagnosis['crowd']['why']}"
    if now:
        told = now["summary"].lower() in verdict["summary"].lower()
        since = f"{words.ruled(now)} for {duration(now['seconds'])}, as of {words.in_full(now['as_of'])}"
        yield "Now", since if told else f"{since}. {now['summary']}"
    if diagnosis["forecast"]:
        yield "Start", styled(diagnosis["forecast"]["summary"], "bold")


def _segments(diagnosis: Data, out: Console) -> Lines:
    reference = diagnosis["reference"]
    columns = [diagnosis, *([reference] if reference else [])]
    longest = words.longest(columns)
    width = max(12, min(40, (out.width - _LABEL_WIDTH) // 2))
    block = "#" if out.options.ascii_only else "█"

    def bar(segment: str, column: Data) -> Text:
        if (seconds := column["segments"][segment]) is None:
            return styled(f"{words.absent(column['job'], segment):>7}".ljust(width), "dim")
        blocks = (block * round((width - 9) * seconds / longest)).ljust(width - 8)
        return Text.assemble(
            (f"{duration(seconds):>7} ", "" if seconds else "dim"), (blocks, SEGMENT_COLOURS[segment])
        )

    if reference:
        kind = "" if reference["chosen"] else "normal "
        yield "", styled(f"{'this job':<{width}}{kind}job {reference['job']['id']}", "dim")
    for segment in diagnosis["segments"]:
        yield segment, Text.assemble(*(bar(segment, column) for column in columns))
    if reference and reference["first_divergence"]:
        yield "Differs", f"{reference['first_divergence']['summary']} {words.differences(reference)}"


def _evidence(diagnosis: Data) -> Lines:
    if diagnosis["first_block"]:
        yield "First block", words.first_block(diagnosis)
    pressing = words.pressing(diagnosis)
    yield from _blockers(pressing["blockers"][:_BLOCKERS], diagnosis)
    if pressing["blocker_count"] > _BLOCKERS:
        yield "In the way", styled(f"and {pressing['blocker_count'] - _BLOCKERS:,} more", "dim")
    if moment := pressing["moment"]:
        yield from _moment(moment, diagnosis)
    if len(diagnosis["chain"]) > 1:
        for depth, link in enumerate(diagnosis["chain"]):
            yield "Upstream", f"{'  ' * (depth - 1)}{'> ' if depth else ''}{link['summary']}"
    for key, label in (("preemptions", "Preempted"), ("partial_gang", "Idle gang")):
        if diagnosis[key]:
            yield label, diagnosis[key]["summary"]
    yield from _findings(diagnosis["findings"])


def _moment(moment: Data, diagnosis: Data) -> Lines:
    for hit in moment["rule_hits"]:
        yield "Limits", hit["summary"]
    if total := sum(nodes["count"] for nodes in moment["nodes"]):
        yield moment["unit"], f"at {words.when(moment['at'], diagnosis)}: {words.supply(moment)}"
    for nodes in moment["nodes"]:
        verdict = f"{nodes['count']:,} of {total:,}: {nodes['summary']} "
        yield "Nodes", styled(verdict) + styled(f"({words.examples(nodes)})", "dim")


def _findings(findings: list[Data]) -> Lines:
    advised = set()
    for finding in findings:
        has_own_line = finding["pattern"] in ("preemption_loop", "partial_gang")
        told = [] if has_own_line else [finding["summary"]]
        told += [] if finding["advice"] in advised else [finding["advice"]]
        advised.add(finding["advice"])
        yield "Finding", styled(f"{finding['title']}. ", "bold") + styled(" ".join(told))


def _blockers(blockers: list[Data], diagnosis: Data) -> Lines:
    rows = [
        [styled(cell) for cell in (one["job"], words.who(one), words.size(one), words.until(one, diagnosis))]
        for one in blockers
    ]
    for column in list(zip(*rows, strict=True))[:-1]:
        width = max(cell.cell_len for cell in column)
        for cell in column:
            cell.align("left", width)
    for row in rows:
        yield "In the way", Text("  ").join(row)


def _remedies(diagnosis: Data) -> Lines:
    for step in diagnosis["advice"]["do"]:
        yield "What to do", styled(f"{step['who'].capitalize()}: ", "bold") + styled(step["action"])
    for step in diagnosis["advice"]["would_not_help"]:
        yield "No help", f"{step['action']}: {step['why']}."


def _what_ifs(diagnosis: Data) -> Lines:
    tried = diagnosis["what_if"]
    if not tried:
        return
    if tried["helps"] or tried["no_help"]:
        yield "Replay", styled(words.fidelity(diagnosis), "dim" if tried["trusted"] else "yellow")
    if not tried["helps"]:
        yield "What if", tried["summary"]
    for trial in tried["helps"]:
        yield (
            "What if",
            styled(f"{trial['title']}: ", "bold") + styled(f"{words.gain(trial)}; {words.cost(trial)}."),
        )
    if tried["no_help"]:
        yield "No gain", " ".join(f"{trial['title']}." for trial in tried["no_help"])


def _story(diagnosis: Data) -> Lines:
    phases, history = words.phases(diagnosis), diagnosis["history"]
    delays = [phase for phase in phases if phase["cause"] and phase["seconds"] >= _NOTICEABLE]
    if len(phases) > _PHASES:
        yield "History", words.cause_totals(diagnosis)
    elif len(delays) > 1 or any(phase["segment"] == "suspended" for phase in phases):
        for phase in phases:
            attempt = f", attempt {phase['attempt']}" if diagnosis["job"]["attempts"] > 1 else ""
            began = words.when(phase["began_at"], diagnosis)
            yield "History", f"{began} {duration(phase['seconds']):>7}  {words.ruled(phase)}{attempt}"
    for event in diagnosis["manual_actions"][-_PHASES:]:
        yield "By hand", f"{words.when(event['happened_at'], diagnosis)} {words.action(event)}"
    if places := words.places(diagnosis):
        yield "In line", places
    if history["overtaken"]:
        yield "In line", history["overtaken"]["summary"]
    for skip in history["skips"][-2:]:
        yield "Skipped", words.skip(skip, diagnosis, 110)


def _caveats(diagnosis: Data) -> Lines:
    caveats = diagnosis["caveats"]
    if caveats["assumptions"]:
        yield "Assumes", styled(" ".join(caveats["assumptions"]), "dim")
    if caveats["missing_sources"]:
        yield "Missing", styled(words.missing(diagnosis), "dim")
