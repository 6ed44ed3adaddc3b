"""Resources beyond GPUs, CPUs and memory: a MIG profile, a shard, an RDMA device, local disk, a licence.

Each is only a name and an amount. A job that asks for one fits where a node offers it, and counts against any limit
on that name. One that no node offers is left out of the fit.
"""

import json
from collections.abc import Mapping
from functools import lru_cache

MODEL_PREFIX = "gpus:"  # on a node with several GPU models, the count of one of them
PODS = "pods"  # each member takes one of the places that a node has for them


def device_name(accelerator: str | None) -> str:
    """The resource that a count of `gpus` is in: an NPU is no GPU."""
    return accelerator if accelerator and "gpu" not in accelerator.lower() else "gpus"


def packed(amounts: Mapping[str, float]) -> str | None:
    """For the `resources` of a record. Equal amounts give equal text."""
    tidy = {
        name: int(amount) if amount == int(amount) else amount for name, amount in sorted(amounts.items())
    }
    return json.dumps(tidy, ensure_ascii=False) if tidy else None


@lru_cache(maxsize=2**14)
def unpacked(text: str | None) -> Mapping[str, float]:
    return dict(json.loads(text or "{}"))
