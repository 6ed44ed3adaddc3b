"""--lang, which every command that prints a report takes."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from waitlens.explain.language import languages, speaking

_NO_REPORTS = ("ingest", "collect", "forget", "sql", "export")


def _language(asked: str) -> str:
    """A locale such as zh_CN.UTF-8 stands for its language."""
    if (language := re.split("[-_.]", asked.lower())[0]) not in languages():
        raise typer.BadParameter(f"there are no reports in {asked!r}. Use {' or '.join(languages())}.")
    return language


_OPTION = typer.Option(
    "--lang",
    envvar="WAITLENS_LANG",
    metavar="|".join(languages()),
    callback=_language,
    help="The report's language.",
)


def with_language(name: str, command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def spoken(lang: str, **options: Any) -> None:
        with speaking(lang):
            command(**options)

    own = inspect.signature(command)
    lang = inspect.Parameter(
        "lang", inspect.Parameter.KEYWORD_ONLY, default="en", annotation=Annotated[str, _OPTION]
    )
    vars(spoken)["__signature__"] = own.replace(parameters=[*own.parameters.values(), lang])
    return command if name in _NO_REPORTS else spoken
