"""Written times to epoch seconds."""

from datetime import datetime, tzinfo


def epoch(text: str, zone: tzinfo) -> int:
    """An ISO 8601 time, read in `zone` unless it has an offset. Raises ValueError."""
    moment = datetime.fromisoformat(text)
    return int((moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp())
