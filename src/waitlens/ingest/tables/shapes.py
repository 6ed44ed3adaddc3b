"""A request in one cell: `4*A800-80G 48C 480G`, `gpu=8,cpu=96,mem=960Gi`, `2 x (8 H100, 96 vCPU)`, `8卡/96核`."""

import re
from functools import lru_cache
from typing import NamedTuple

from waitlens.ingest.slurm import tres
from waitlens.ingest.tables.columns import plain_forms
from waitlens.ingest.tables.quantities import MEGABYTES, with_units


class Shape(NamedTuple):
    """None means that the text does not say."""

    gpus: float | None = None
    gpu_model: str | None = None
    cpus: float | None = None
    memory_mb: float | None = None
    nodes: float | None = None
    is_total: bool = False  # else it may be of each node


USUAL_NODE = 8  # GPUs
_LONGEST = 300
_NUMBER = r"(?<![\d.])\d{1,12}(?:\.\d+)?"
_SIZE = rf"{_NUMBER} ?(?:[gt]i?b?|mi?b|mi)(?![a-z])"
_MAKER = (
    r"(?:nvidia|tesla|geforce|quadro|amd|instinct|ascend|huawei|cambricon|intel|rtx|gtx"
    r"|昇腾|华为|英伟达|寒武纪)"
)
_CHIP = (
    r"(?!(?:v?[gcn]pu|mem|ram|ssd|shm|core|node|pod|card)s?-?\d|[cgmnx]\d)"
    r"(?:[a-z]{1,4}|gaudi|bi-v)\d{1,4}[a-z]{0,2}\d?"
    r"|[2-6]0[6-9]0(?: ?ti|d)?(?! ?[gmc])|[39]10[a-dp]\d?(?<!10c)|(?<=[腾d]) ?[39]10c?"
)
_VARIANT = (
    r"[ _-](?:sxm\d?|pcie|nvl(?:ink)?|hbm\de?|ada|\dg\.\d+gb)|[_-]\d{2,3} ?gb?(?![a-z])| ?\(\d{2,3} ?gb?\)"
)
MODEL = re.compile(rf"(?i)(?<![a-z\d])(?:{_MAKER}[ _-]?)*(?:{_CHIP})(?![a-z\d])(?:{_VARIANT})*")
_OWN_MEMORY = re.compile(r"(?i) (?:16|24|32|40|48|64|80|94|96|141|192) ?gb?(?![a-z])(?: hbm\de?)?")
_KEYS = {
    "cpus": r"v?cpu[ _]?(?:cores?|count|num|核数)|(?:num_?)?v?cpus?|v?cores?|个?核[心数]?(?: ?cpu)?",
    "nodes": r"(?:num_?)?(?:nodes?|workers?|replicas?|instances?|pods?|hosts?)|个?(?:节点|实例)数?|台|机",
    "gpus": (
        r"(?:gpu|npu)[ _]?(?:count|num|卡数|数量?)"
        r"|(?:num_?)?(?:v?gpu|npu|tpu|xpu|dcu|mlu|card|chip|device|accelerator)s?"
        r"|[张块个]?(?:加速|显)?卡数?|[张块]"
    ),
}
_OTHER = r"disk|storage|ssd|shm|vram|gpu[ _]?mem(?:ory)?|rdma\S*?|显存|磁盘|存储|硬盘"
_NUMERALS = {"单": 1, "双": 2, "两": 2, "四": 4, "八": 8}
_MEMORY = r"mem(?:ory)?|ram|内存|记?忆体"


@lru_cache(maxsize=2**12)
def shape_of(text: str) -> Shape:
    if re.search(r"gres/|billing=|,node=\d", text):
        try:
            listed = tres.parse(text)
        except ValueError:
            return Shape()
        return Shape(
            listed.gpus or 0, listed.gpu_model, listed.cpus, listed.memory_mb, listed.nodes, is_total=True
        )
    cell = _Cell(text)
    model = cell.take_model()
    cell.rest = re.sub(r"(?i)(?<=[a-z§])\.(?=\d)", " ", cell.rest)  # a100.4gpu.48c
    cell.take(rf"(?:{_OTHER}) ?[:=] ?{_NUMBER} ?[a-z]*|{_SIZE} ?(?:{_OTHER})(?! ?[:=])|(?:{_OTHER}) ?{_SIZE}")
    memory = cell.take_memory()
    cpus = cell.take_count(_KEYS["cpus"], also=rf"({_NUMBER})[cu](?![a-z])")
    nodes = cell.take_count(_KEYS["nodes"]) or _number(
        cell.take(rf"({_NUMBER}) ?\*(?= ?(?:\(|§ ?\* ?\d|{_NUMBER} ?(?:\*|§|{_KEYS['gpus']})))")
    )
    beside_model = rf"({_NUMBER})[ *(]*(?:(?:of|pcs) )?§|§[ *:=(\[@/_-]*({_NUMBER})(?![\d.]*[a-wyz])"
    gpus = cell.take_count(_KEYS["gpus"], also=rf"{beside_model}|^ *({_NUMBER}) *$")
    gpus = _number(cell.take(rf"\b(?:count|num|qty) ?[:=] ?({_NUMBER})")) if gpus is None and model else gpus
    nodes = nodes or (_number(cell.take(rf"\* ?({_NUMBER})")) if gpus is not None or cpus else None)
    if gpus is None and cpus and not re.search(rf"(?i)[\d§]|{_KEYS['gpus']}", cell.rest):
        gpus = 0
    if gpus and nodes and gpus > USUAL_NODE and not gpus % nodes and re.search(r"机 ?\d+ ?卡", text):
        gpus /= nodes  # 4机32卡 is 32 in all, where 4机8卡 is 8 on each
    return Shape(gpus, model, cpus, memory, nodes)


class _Cell:
    """Each part is taken out once it is understood, so that its digits cannot be read again."""

    def __init__(self, text: str) -> None:
        text = plain_forms(text[:_LONGEST])
        text = re.sub(r"[单双两四八](?=机|卡(?!显存))", lambda word: str(_NUMERALS[word[0]]), text)
        text = re.sub(r"[\"'{}]|[a-z.]+\.(?:com|io|ai)/", "", re.sub(r"\s+", " ", text))
        self.rest = re.sub(
            r"[×✕]|(?<![\w.])(\d+) ?[xX](?![a-z]{2})|(?<=[\dGB )])x(?= ?\d)| X(?= ?\d)", r"\1*", text
        )
        self.rest = re.sub(r"(?<![\w.])(\d\d?)(?=[ABHV]\d{2,3}(?![\da-z]))", r"\1*", self.rest)  # 8A100
        keys = "|".join((*_KEYS.values(), _MEMORY))
        self._key_first = bool(re.match(rf"(?i)\W*(?:{MODEL.pattern[4:]}\W*)?(?:{keys}) ?\d", self.rest))

    def take(self, pattern: str, leaving: str = " ") -> str | None:
        """Its first group that matched."""
        if not (found := re.search(pattern, self.rest, re.IGNORECASE)):
            return None
        self.rest = self.rest[: found.start()] + leaving + self.rest[found.end() :]
        return next(filter(None, found.groups()), found[0])

    def take_model(self) -> str | None:
        if not (found := MODEL.search(self.rest)):
            keys = "|".join(_KEYS.values())
            return self.take(
                rf"(?<=\d\*) ?(?!{keys})([a-z][\w-]+)|\b(?!{keys})([a-z][\w-]+) ?(?=\* ?\d)", "§"
            )
        end = found.end()
        # "A100 80G" is a model, unless that is the only size beside a number of CPUs.
        if own := _OWN_MEMORY.match(self.rest, end):
            others = self.rest[: found.start()] + self.rest[own.end() :]
            if re.search(_SIZE, others, re.I) or not re.search(rf"(?i)\d[cu]\b|{_KEYS['cpus']}", others):
                end = own.end()
        model, self.rest = self.rest[found.start() : end], f"{self.rest[: found.start()]}§{self.rest[end:]}"
        return model.strip()

    def take_memory(self) -> float | None:
        named = self.take(rf"(?:{_MEMORY})[_ ]?([gm]i?b)(?= ?[:=])", "mem") or ""
        size = self.take(rf"(?:{_MEMORY}) ?[:=] ?({_NUMBER}(?: ?[kmgt]i?b?\b)?)") or self.take(f"({_SIZE})")
        self.take(_MEMORY)
        return with_units(size + named, MEGABYTES) if size else None

    def take_count(self, key: str, also: str = "(?!)") -> float | None:
        key = rf"(?<![a-z])(?:{key})(?![a-z])"
        before, after = rf"({_NUMBER})[ *-]*(?:§ ?)?{key}", rf"{key}[ *(]*({_NUMBER})"
        ways = (
            rf"{key} ?[:=] ?({_NUMBER}m?)(?![\d.]|[ *]*§)",
            *((after, before) if self._key_first else (before,)),
            also,
            after,
        )
        return next((_number(found) for way in ways if (found := self.take(way))), None)


def _number(text: str | None) -> float | None:
    return None if text is None else float(text[:-1]) / 1000 if text[-1] in "mM" else float(text)


def same_model(one: str, other: str) -> bool:
    """Whether two spellings may mean one model: "A800" and "NVIDIA A800-SXM4-80GB", but not "A800-40G" and that."""

    def parts(model: str) -> set[str]:
        plain = re.sub(r"(?<=\d) ?gb?\b", "g", re.sub(_MAKER, " ", model.lower()))
        return set(re.findall(r"[^\W_]+", plain))

    first, second = sorted((parts(one), parts(other)), key=len)
    return bool(first) and first <= second
