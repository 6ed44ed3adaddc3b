"""The base of typed results."""

from dataclasses import Field, dataclass, field, fields
from typing import Any, Self, dataclass_transform


@dataclass_transform(eq_default=False, field_specifiers=(field,))
class Data:
    """Every subclass is a dataclass. Unlike a NamedTuple, it can be extended and be generic.

    It becomes one when it is first used: making them all would take a fiftieth of a diagnosis.
    """

    def __new__(cls, *values: Any, **named: Any) -> Self:
        if "__dataclass_fields__" not in vars(cls):
            cls.data_fields()
        return super().__new__(cls)

    @classmethod
    def data_fields(cls) -> tuple[Field[Any], ...]:
        for kind in reversed(cls.__mro__):
            if issubclass(kind, Data) and "__dataclass_fields__" not in vars(kind):
                dataclass(kind, repr=False, eq=False)
        return fields(cls)  # type: ignore[arg-type]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"
