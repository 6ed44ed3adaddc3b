"""How much of the machine waitlens takes."""

import os

# A login node has 64 cores or more, which are other people's too.
THREADS = min(os.cpu_count() or 1, 4)
