"""The base of typed results."""

from dataclasses import dataclass, field
from typing import dataclass_transform


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class Data:
    """Every subclass is a dataclass. Unlike a NamedTuple, it can be extended and be generic."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        dataclass(cls, repr=False, eq=False)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"
