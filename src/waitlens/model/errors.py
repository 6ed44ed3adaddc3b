"""Failures that the user can mend."""


class WaitlensError(Exception):
    """The input or the store is at fault. The message names the file and the way out."""

    exit_code = 1


class UsageError(WaitlensError):
    """The command was called wrongly."""

    exit_code = 2
