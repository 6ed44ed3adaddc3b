"""DCGM's metrics as saved from Prometheus: the JSON of its query API, or the text format.

{"metric": {"__name__": "DCGM_FI_DEV_GPU_UTIL", "Hostname": "gpu01", "gpu": "3"}, "values": [[1773396000, "97"]]}
DCGM_FI_DEV_GPU_UTIL{gpu="3",Hostname="gpu01"} 97 1773396000000
"""

import json
import re
from collections.abc import Iterator

import polars as pl

from waitlens.ingest.distinct import each_distinct
from waitlens.ingest.facts import Facts
from waitlens.ingest.lines import without_comments
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.usage.runs import Runs
from waitlens.ingest.written_times import counted_epochs
from waitlens.model import ceilings
from waitlens.model.errors import WaitlensError

# Each with its metric, and the percent that 1 stands for.
_METRICS = {
    "DCGM_FI_DEV_GPU_UTIL": ("gpu_util", 1),
    "DCGM_FI_PROF_GR_ENGINE_ACTIVE": ("engine_active", 100),
    "DCGM_FI_PROF_SM_ACTIVE": ("sm_active", 100),
}
_NODE_LABELS = (
    "node",
    "kubernetes_node",
    "nodename",
    "node_name",
    "exported_node",
    "hostname",
    "host",
    "instance",
)
_JOB_LABELS = ("hpc_job", "slurm_job_id", "slurmjobid", "job_id", "jobid")
_POD_LABELS = (("exported_namespace", "exported_pod"), ("pod_namespace", "pod_name"), ("namespace", "pod"))

_LABELS = r'\{(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+\}'
_SERIES = re.compile(rf'"metric"\s*:\s*({_LABELS})\s*,\s*"values?"\s*:([^{{}}]*+)\}}')
_PUNCTUATION = str.maketrans("", "", '[]" \t\r\n')
_LINE = r"^\s*(?<name>[\w:]*(?:\{.*\})?)\s+(?<value>\S+)(?:\s+(?<time>\S+))?\s*$"
_OTHER_METRIC = -1


def _is_json(source: Source) -> bool:
    return source.head.lstrip().startswith(("{", "[")) and bool(re.search(r'"metric"\s*:\s*\{', source.head))


def _claims(source: Source) -> bool:
    if _is_json(source):
        return bool(
            re.search(r'"DCGM_FI_|"(gpu|UUID|Hostname)"\s*:', source.head)
            and re.search(r'"values?"\s*:\s*\[', source.head)
        )
    return bool(re.search(r'(?m)^(DCGM_FI_\w+\{|\{__name__="DCGM_FI_).*\} \S+( \S+)?$', source.head))


def _read(source: Source, facts: Facts) -> None:
    runs = Runs(facts)
    for readings in (_from_json if _is_json(source) else _from_text)(source, facts, runs):
        is_wanted = (pl.col("series") != _OTHER_METRIC) & ~pl.col("value").is_nan().fill_null(False)
        wanted = readings.filter(is_wanted).with_columns(pl.col("value") * pl.col("scale"))
        is_sound = (pl.col("value").is_between(0, 100.5) & pl.col("at").is_not_null()).fill_null(False)
        for line in wanted.filter(~is_sound)["line"].unique(maintain_order=True):
            facts.reject(line, "A reading has no time, or is not from 0 to 100%. Export the metric as it is.")
        runs.add(sound := wanted.filter(is_sound).with_columns(pl.col("value").clip(0, 100)))
        facts.used += sound.height
        facts.skipped += readings.height - wanted.height
    runs.finish()
    if not facts.used:
        facts.remarks.append(f"It has no readings of {', '.join(_METRICS)}.")


def _series(labels: dict[str, str], source: Source, runs: Runs) -> tuple[int, int]:
    """Its number, and the percent that 1 stands for."""
    labels = {key.lower(): str(value) for key, value in labels.items() if value}
    name = labels.get("__name__") or next((name for name in _METRICS if name in source.name.upper()), None)
    if name is None:
        raise WaitlensError(
            f"{source.label} does not say which metric it holds, as after a function or a sum. Query the bare "
            "metric, or put its name in the file's: DCGM_FI_DEV_GPU_UTIL.json."
        )
    # The exporter's own pod stands in where a GPU has none, and for the host where it is not told that.
    named = {key: value for key, value in labels.items() if "dcgm" not in value.lower()}
    node = next((re.sub(r":\d+$", "", named[key]) for key in _NODE_LABELS if key in named), None)
    pods = (f"{labels[space]}/{named[pod]}" for space, pod in _POD_LABELS if space in labels and pod in named)
    job = next((named[key] for key in _JOB_LABELS if key in named), None) or next(pods, None)
    device = "/".join(filter(None, (labels.get("gpu") or labels.get("uuid"), labels.get("gpu_i_id")))) or None
    if name not in _METRICS or not (node or job):
        return _OTHER_METRIC, 0
    metric, scale = _METRICS[name]
    return runs.number((metric, job, node, device)), scale


def _from_json(source: Source, facts: Facts, runs: Runs) -> Iterator[pl.DataFrame]:
    """A series at a time, since one line may hold a gigabyte. Answers may follow each other in one file."""
    text, line = "", 1
    with source.open_text() as file:
        while more := file.read(max(4 * ceilings.MIB, len(text))):
            text, end = text + more, 0
            for found in _SERIES.finditer(text):
                line, end = line + text.count("\n", end, found.start()), found.end()
                cells = pl.Series([found[2].translate(_PUNCTUATION)]).str.split(",").explode()
                numbers = cells.cast(pl.Float64, strict=False).head(cells.len() // 2 * 2)
                readings = pl.DataFrame(
                    {"at": counted_epochs(numbers.gather_every(2)), "value": numbers.gather_every(2, 1)}
                )
                try:
                    number, scale = _series(json.loads(found[1]), source, runs)
                    yield readings.with_columns(series=number, scale=scale, line=line)
                except json.JSONDecodeError:
                    facts.reject(line, "The labels of a series are not valid JSON. Export it again.")
                line += found[0].count("\n")
            text = text[end:]
            ceilings.OBJECT.check(len(text), source.label)
    if '"metric"' in text or not text.rstrip().endswith(("}", "]")):
        facts.reject(line, "The file is cut short, or its last series is malformed. Export it again.")


def _from_text(source: Source, facts: Facts, runs: Runs) -> Iterator[pl.DataFrame]:
    def series(name: str) -> dict[str, int]:
        labels = {"__name__": name.partition("{")[0]} | dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', name))
        return (
            dict(zip(("series", "scale"), _series(labels, source, runs), strict=True))
            if "{" in name
            else other
        )

    other, kind = {"series": _OTHER_METRIC, "scale": 0}, pl.Struct({"series": pl.Int64, "scale": pl.Int64})
    for first, block in source.blocks():
        rows = without_comments(first, block, "#", facts)
        rows = rows.select("line", pl.col("text").str.extract_groups(_LINE)).unnest("text")
        for line in rows.filter(pl.col("name").is_null())["line"]:
            facts.reject(
                line, 'It is not like NAME{label="value"} 97 1773396000000. Mend or remove the line.'
            )
        rows = rows.drop_nulls("name")
        rows = rows.hstack(each_distinct(rows["name"], series, kind).struct.unnest())
        at, is_timeless = counted_epochs(rows["time"].cast(pl.Float64, strict=False)), rows["time"].is_null()
        if source.options.as_of is None and (is_timeless & (rows["series"] != _OTHER_METRIC)).any():
            raise WaitlensError(
                f"The readings of {source.label} have no time. Give that of the scrape with --as-of."
            )
        yield rows.with_columns(
            pl.col("value").cast(pl.Float64, strict=False), at=at.set(is_timeless, source.options.as_of)
        )


READER = Reader(
    "dcgm", "DCGM's utilisation metrics, from Prometheus as JSON or text", _claims, _read, uses_name=True
)
