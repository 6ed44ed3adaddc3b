"""Points that are added to a job's priority, and rules that lift it."""
