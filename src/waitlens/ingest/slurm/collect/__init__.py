"""`collect slurm`: the read-only commands that any account may run."""
