"""Jobs' ids as people paste them."""

import re

# Words around an id: JobId=41, "Submitted batch job 41", logs/slurm-41.out, pod/train-0.
_WRAPPED = re.compile(
    r"(?i)(?:#|job ?_?id[=: ]+|(?:submitted batch )?job )(\d\S*)|(?:.*/)?slurm-(\d[\d_]*)\.\w+"
    r"|(?:pods?|jobs?|[a-z]+(?:\.[a-z0-9-]+)+)/([^/]+)"
)
# What follows a number, and is of the same job: a step, a part, a range of tasks, or its cluster.
_NUMBERED = re.compile(r"(\d+(?:_\d+)?)(?:[.+;(]\S*|_[\[*]\S*|[,:])?")


def bare_id(pasted: str) -> str:
    """The id inside it, or else the text itself, which may be a name."""
    text = pasted.strip().strip("'\"`")
    if wrapped := _WRAPPED.fullmatch(text):
        text = next(filter(None, wrapped.groups()))
    return numbered[1] if (numbered := _NUMBERED.fullmatch(text)) else text
