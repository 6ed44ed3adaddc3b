"""The same work on fewer GPUs."""

from math import ceil

from waitlens.replay.world import Submission


def shrunk(spec: Submission, share: float) -> Submission:
    """With this share of its size, rounded up, and as much longer to run. A gang of unequal parts stays."""
    request = spec.request
    size = request.gpus or request.cpus or 0
    smaller = max(ceil(round(size * share, 6)), spec.min_gpus or 1)
    if smaller >= size or request.parts:
        return spec
    share = smaller / size
    nodes = max(1, ceil(round(request.nodes * share, 6)))
    return spec._replace(
        request=request._replace(
            nodes=nodes,
            gpus=request.gpus and smaller,
            cpus=request.cpus and request.cpus * share,
            memory_mb=request.memory_mb and int(request.memory_mb * share),
        ),
        run=spec.preparation + (spec.run - spec.preparation) / share,
        time_limit=spec.time_limit and ceil(spec.time_limit / share),
        reruns=tuple((delay, run / share) for delay, run in spec.reruns),
    )
