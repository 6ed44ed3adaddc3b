"""Queue-wait forensics for shared GPU clusters."""

from waitlens import compiled

compiled.prefer()
