"""The registry. A policy is one file and one line here; its place decides when its hooks are called."""

from typing import Final

from waitlens.replay.policies.arrays import ArrayThrottle
from waitlens.replay.policies.backfill import Conservative, Easy
from waitlens.replay.policies.capacity.demand import Defer, Drop, Shrink
from waitlens.replay.policies.capacity.load import ScaleLoad
from waitlens.replay.policies.capacity.margin import FailureMargin
from waitlens.replay.policies.capacity.nodes import AddNodes
from waitlens.replay.policies.capacity.time_limits import AccurateLimits
from waitlens.replay.policies.capacity.turnaround import FasterPreparation, FasterRelease
from waitlens.replay.policies.classes import Classes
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
from waitlens.replay.policies.quotas.borrowing import Borrowing
from waitlens.replay.policies.reclaim import Reclaim
from waitlens.replay.policies.recorded_order import RecordedOrder
from waitlens.replay.policies.reservations import Reservations
from waitlens.replay.policies.reserve.lending import LendReservations
from waitlens.replay.policies.shortest import ShortestFirst
from waitlens.replay.policies.starvation.ageing import Ageing
from waitlens.replay.policies.strict import StrictQueues
from waitlens.replay.policies.two_step import TwoStep
from waitlens.replay.policy import Policy

POLICIES: Final[tuple[type[Policy], ...]] = (
    # The workload and the cluster
    Pool,
    AddNodes,
    Classes,
    Drop,
    ScaleLoad,
    Shrink,
    Defer,
    FasterPreparation,
    FasterRelease,
    AccurateLimits,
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
    Ageing,
    # Admission
    StoppedQueues,
    StrictQueues,
    Quota,
    Borrowing,
    FailureMargin,
    Overcommit,
    TwoStep,
    # Placement
    Flavors,
    Reservations,
    LendReservations,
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
