"""What a replay has to say, as codes and values. explain/replay/remarks.py has the words for each code."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Amount:
    value: float
    resource: str  # as a limit names it; "seconds" is a duration


@dataclass(frozen=True, slots=True)
class Remark:
    """An assumption, a missing input, or the reason why a job waits."""

    code: str
    blanks: "tuple[tuple[str, Blank], ...]" = ()


Blank = str | float | Amount | Remark | tuple[str | Amount | Remark, ...]


def remark(code: str, /, **blanks: Blank) -> Remark:
    return Remark(code, tuple(blanks.items()))


def seconds(value: float) -> Amount:
    return Amount(value, "seconds")


def job_count(number: int) -> Amount:
    return Amount(number, "jobs")
