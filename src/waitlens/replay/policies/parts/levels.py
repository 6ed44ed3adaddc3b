"""The steps by which policies move a job in the queue."""

from typing import Final

LEVEL: Final = 200_000  # as a tier: one level outweighs every recorded tier and priority
MOST_LEVELS: Final = 100  # that one key may give

# Beyond any sum of levels, and below a job that victims are leaving for.
LAST: Final = -1_000 * LEVEL
FIRST: Final = 1_000 * LEVEL
PROTECTED: Final = 3 * FIRST
