"""A table's columns: what each title says, and what its first cells look like."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone
from functools import lru_cache

from waitlens.ingest.tables.quantities import NO_VALUE, UNIT_OF
from waitlens.ingest.written_times import MONTHS, is_serial

# Each traditional character that our words have, followed by its simplified form.
_FORMS = (
    "務务業业戶户佇队隊队數数時时間间開开結结狀状態态節节點点稱称號号優优級级項项內内運运創创請请長长總总機机"
    "類类實实際际屬属團团額额審审準准調调釋释鏡镜載载訓训練练資资規规碼码維维護护敗败緊紧掛挂發发過过復复離离"
    "編编單单組组啟启檔档憶忆體体權权劃划處处員员應应閒闲錯错誤误終终檢检據据備备達达滿满註注錄录歷历簽签顯显"
    "張张執执緒绪還还歸归確确認认產产價价遲迟驗验線线區区層层叢丛記记傳传較较極极試试預预約约專专佔占斷断續续"
    "異异說说詳详細细訊讯負负搶抢賴赖暫暂刪删駁驳沒没餘余無无並并個个為为從从計计畫画標标識识別别種种動动進进"
    "順顺庫库儲储關关對对於于遞递臺台鐘钟報报當当現现觸触換换辦办躍跃佈布輪轮測测評评門门廢废棄弃銷销"
)
_SIMPLIFIED = str.maketrans(_FORMS[::2], _FORMS[1::2])
SEPARATORS = ",;|、，；"  # between the items of a list in one cell
_ZONE = re.compile(r"(?i)(?:(北京时间)|(?:utc|gmt) ?(?:([+-])([01]?\d)(?::?([0-5]\d))?)?)\W*$")
_MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
_DATE = (
    r"(?:[a-z]{3,9},? )?(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|{_MONTH}\.? +\d\d?\w*(?:,? \d{{4}})?|\d\d?[ /-]{_MONTH}[ /,-]+\d\d(?:\d\d)?|20\d\d[01]\d[0-3]\d)"
)
WRITTEN = re.compile(rf"(?i){_DATE}(?:$|[t\s,_-]*[上下]?午?\s?\d\d?(?:[:时点]\d|\d{{4}}(?:$|[z+.-])))")
_COUNTED = re.compile(r"1\d{9}(?:\d{3}){0,3}(?:\.\d+)?$|1\.\d+[eE]\+?(?:0?9|12)$|4\d{4}\.\d{3,}$")
_DAY = re.compile(rf"(?i){_DATE}(?:[ t]00:00:00(?:\.0+)?)?$")
_CLOCK = re.compile(
    r"(?i)(?:1899-12-3[01] )?(?:[上下]午 ?)?[012]?\d[:时点]\d\d(?:[:分]\d\d(?:[.,]\d+)?秒?)?(?: ?[ap]m)?$"
)
_NUMBER = re.compile(r"[-+]?\d[\d.,\s']*(?:[eE][+-]?\d+)?\s*%?$")
_OF_A_TIME = re.compile(r"\b(?:date|day|time|clock|at|on|of)\b|日期|时间|时刻|日| ")
_OF_A_DATE = re.compile(r"\bdate\b|日期|日$")
_OF_A_DURATION = re.compile(r"dura|elapsed|wait|limit|wall|^run ?time|^queue|时长|耗时|时限|排队|等待|^运行")


def plain_forms(text: str) -> str:
    """Without full-width letters or traditional characters."""
    return unicodedata.normalize("NFKC", text).translate(_SIMPLIFIED)


@lru_cache(maxsize=4096)
def words_of(title: str) -> tuple[str, ...]:
    """The same for "Submit Time", "submitTime" and "submit_time"."""
    plain = plain_forms(title)
    apart = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", plain).lower()
    return tuple(re.findall(r"[a-z0-9]+|[^\W_a-z0-9]+", apart))


@lru_cache(maxsize=4096)
def key_of(title: str) -> str:
    return "".join(words_of(title))


def phrase_of(text: str) -> str:
    return " ".join(words_of(text))


@dataclass(frozen=True)
class Column:
    position: int
    title: str
    unit: str | None = None
    zone: timezone | None = None
    day: "Column | None" = None  # it holds only the time of day, and that column the date
    chosen_by: str = "title"  # or the user's map, or a guess from its values
    cells: Sequence[str] = field(default=(), compare=False)  # of the first rows

    @property
    def says(self) -> str:
        """The title that tells what it is of, without a zone."""
        title = self.day.title if self.day and not _stem(self.title) else self.title
        return _ZONE.sub("", title) if self.zone else title.replace("%", " percent ")

    @property
    def is_called_date(self) -> bool:
        return bool(_OF_A_DATE.search(phrase_of(self.title)))

    @property
    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell and not re.match(NO_VALUE, cell)]

    def mostly(self, test: Callable[[str], object], share: float = 0.8) -> bool:
        values = self.values[:200]
        return bool(values) and sum(bool(test(value)) for value in values) >= share * len(values)


def holds_times(column: Column, of_dates: bool = False) -> bool:
    """Any serial number passes for one in a column that is `of_dates`, or is called so."""
    unset, of_dates = re.compile(r"0$|0000-00|-1$"), of_dates or column.is_called_date
    is_time = column.mostly(
        lambda cell: (
            WRITTEN.match(cell) or _COUNTED.match(cell) or unset.match(cell) or (of_dates and is_serial(cell))
        )
    )
    return bool(column.day) or (is_time and not column.mostly(unset.match, 1))


def holds_days(column: Column, of_dates: bool = False) -> bool:
    of_dates = of_dates or column.is_called_date
    return column.mostly(
        lambda cell: _DAY.match(cell) or (of_dates and cell.isdecimal() and is_serial(cell)), 0.95
    )


def holds_numbers(column: Column) -> bool:
    return column.mostly(_NUMBER.match) and not holds_times(column)


def holds_amounts(column: Column) -> bool:
    """With or without a unit."""
    return column.mostly(re.compile(r"-?\d").match) and not holds_times(column)


def holds_words(column: Column) -> bool:
    return bool(column.values) and not column.mostly(_NUMBER.match, 0.5) and not holds_times(column)


def holds_labels(column: Column) -> bool:
    return not holds_times(column)


def holds_ids(column: Column) -> bool:
    values = column.values
    return len(set(values)) >= 0.8 * len(column.cells) > 0 and not column.mostly(WRITTEN.match)


def columns_of(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Column]:
    """A date and a time of day that stand apart become one column."""
    columns = [_column(at, title, [row[at] for row in rows]) for at, title in enumerate(titles)]
    days = [column for column in columns if holds_days(column)]
    for clock in (column for column in columns if days and column.mostly(_CLOCK.match)):
        own, is_duration = _stem(clock.title), _OF_A_DURATION.search(phrase_of(clock.title))
        fitting = [
            day
            for day in sorted(days, key=lambda day: abs(clock.position - day.position - 0.25))
            if _stem(day.title) == own or not (is_duration or (own and _stem(day.title)))
        ]
        if fitting:
            columns[clock.position] = replace(clock, day=fitting[0], zone=clock.zone or fitting[0].zone)
    return [column for column in columns if not any(other.day == column for other in columns)]


def _stem(title: str) -> str:
    return _OF_A_TIME.sub("", phrase_of(_ZONE.sub("", title)))


def _column(position: int, title: str, cells: list[str]) -> Column:
    if zone := _ZONE.search(title):
        beijing, sign, hours, minutes = zone.groups()
        offset = timedelta(hours=8 if beijing else int(hours or 0), minutes=int(minutes or 0))
        return Column(position, title, zone=timezone(-offset if sign == "-" else offset), cells=cells)
    words = words_of(title)
    return Column(position, title, UNIT_OF.get(words[-1]) if len(words) > 1 else None, cells=cells)
