"""What a site can tune in waitlens.toml."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    min_cause_seconds: int = 10  # a job whose causes are all shorter has no verdict
    step_patterns: tuple[str, ...] = ()  # the site's own regular expressions for a training step
    thresholds: dict[str, dict[str, float]] = field(default_factory=dict)  # by pattern, over its defaults
