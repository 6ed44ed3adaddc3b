"""The map that a load leaves for the user to correct, where a reader was unsure."""

import os
from functools import reduce
from itertools import count
from operator import and_
from pathlib import Path
from typing import NamedTuple

from waitlens.files import privacy
from waitlens.ingest.tables.map_file import draft_map
from waitlens.pipeline.intake import Batch


class Draft(NamedTuple):
    text: str
    readers: int  # the permission bits that the files allow whose words it repeats


def draft(batches: list[Batch], given: Path | None, store: Path) -> Draft | None:
    unsure = [each for batch in batches for each in batch.readings if each.facts.doubts]
    if not unsure:
        return None
    columns = {section: titles for each in unsure for section, titles in each.facts.columns_read.items()}
    text = draft_map(given, (doubt for each in unsure for doubt in each.facts.doubts), columns)
    readers = reduce(and_, (each.input.place.readers for each in unsure))
    return Draft(text, readers & privacy.allowed(given, store) if given else readers)


def write(made: Draft, folder: Path) -> tuple[str | None, str]:
    """Its path, and what to tell the user. No file is ever replaced: an earlier map may have been corrected."""
    content = made.text.encode()
    for number in count(1):
        path = folder / ("waitlens-map.toml" if number == 1 else f"waitlens-map-{number}.toml")
        try:
            with os.fdopen(
                os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 & made.readers), "wb"
            ) as file:
                file.write(content)
            break
        except FileExistsError:
            if path.is_file() and os.access(path, os.R_OK) and path.read_bytes() == content:
                break
        except OSError as error:
            return None, f"A map with these guesses could not be written to {path}: {error.strerror}."
    return str(path), f"To settle this, correct {path}, and load the same files again with --map {path}."
