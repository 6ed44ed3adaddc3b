"""Everything that Slurm says about the cluster itself: nodes, rules, reservations, outages and logs."""

from waitlens.ingest.slurm.site import (
    conf,
    controller_log,
    json_listings,
    node_log,
    sacctmgr,
    scontrol,
    sinfo,
    transactions,
)

# scontrol's output is written like a configuration, so it is asked first.
READERS = (
    *scontrol.READERS,
    *conf.READERS,
    *sacctmgr.READERS,
    *transactions.READERS,
    *sinfo.READERS,
    *json_listings.READERS,
    *controller_log.READERS,
    *node_log.READERS,
)
