"""The registry. A policy is one file and one line here; its place decides when its hooks are called."""

from typing import Final

from waitlens.replay.policies.arrays import ArrayThrottle
from waitlens.replay.policies.backfill import Conservative, Easy
from waitlens.replay.policies.dependencies import Dependencies
from waitlens.replay.policies.estimates import Estimates
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.fair_tree import FairTree
from waitlens.replay.policies.fifo import FirstComeFirstServed
from waitlens.replay.policies.flavors import Flavors
from waitlens.replay.policies.holds import Holds
from waitlens.replay.policies.outages import Outages, StoppedQueues
from waitlens.replay.policies.overcommit import Overcommit
from waitlens.replay.policies.pool import Pool
from waitlens.replay.policies.preemption import ByPriority, ByQos, ByTier
from waitlens.replay.policies.proportion import Proportion
from waitlens.replay.policies.quota import Quota
from waitlens.replay.policies.quota_changes import QuotaChanges
from waitlens.replay.policies.reclaim import Reclaim
from waitlens.replay.policies.recorded_order import RecordedOrder
from waitlens.replay.policies.reservations import Reservations
from waitlens.replay.policies.shortest import ShortestFirst
from waitlens.replay.policies.strict import StrictQueues
from waitlens.replay.policies.two_step import TwoStep
from waitlens.replay.policy import Policy

POLICIES: Final[tuple[type[Policy], ...]] = (
    # The workload and the cluster
    Pool,
    QuotaChanges,
    Estimates,
    Holds,
    Dependencies,
    ArrayThrottle,
    Outages,
    # Order
    RecordedOrder,
    FairTree,
    FirstComeFirstServed,
    ShortestFirst,
    # Admission
    StoppedQueues,
    StrictQueues,
    Quota,
    Overcommit,
    TwoStep,
    # Placement
    Flavors,
    Reservations,
    Proportion,
    # Preemption
    Evictor,
    ByQos,
    ByTier,
    ByPriority,
    Reclaim,
    # Backfill
    Easy,
    Conservative,
)
