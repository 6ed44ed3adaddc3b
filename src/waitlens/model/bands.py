"""The lines by which every report groups and judges jobs: bands of size, and when a job has starved."""

from itertools import zip_longest
from typing import Final, NamedTuple

STARVED_QUANTILE: Final = 0.95
_LEAST_STARVED_SECONDS: Final = 60
_STEPS: Final = {"gpus": (0, 1, 4, 8, 32, 128, 512), "cpus": (0, 1, 16, 128, 1024, 8192)}


class SizeBand(NamedTuple):
    """Jobs of more than `above` of the resource, up to `most`."""

    resource: str
    above: int
    most: int | None


# A job is in the first that holds it, so one with GPUs goes by those, and one without by its CPUs.
SIZE_BANDS: Final = tuple(
    SizeBand(resource, above, most)
    for resource, steps in _STEPS.items()
    for above, most in zip_longest(steps, steps[1:])
)


def size_band(gpus: float, cpus: float) -> SizeBand | None:
    """None for a job of no known size."""
    sizes = {"gpus": gpus, "cpus": cpus}
    return next(
        (band for band in SIZE_BANDS if band.above < sizes[band.resource] <= (band.most or 1e18)), None
    )


def starved_after(usual_longest: float) -> int:
    """A job has starved if it queued for longer than this, given the STARVED_QUANTILE of its peers' waits."""
    return round(max(usual_longest, _LEAST_STARVED_SECONDS))
