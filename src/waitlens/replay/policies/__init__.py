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
from waitlens.replay.policies.eviction.checkpoint import CheckpointOnNotice
from waitlens.replay.policies.eviction.frequency import FrequencyCap
from waitlens.replay.policies.eviction.hours import PreemptionHours
from waitlens.replay.policies.eviction.interruptible import InterruptibleOnly
from waitlens.replay.policies.eviction.memory import MemoryDelay
from waitlens.replay.policies.eviction.progressive import Progressive
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.fair_tree import FairTree
from waitlens.replay.policies.fifo import FirstComeFirstServed
from waitlens.replay.policies.flavors import Flavors
from waitlens.replay.policies.holds import Holds
from waitlens.replay.policies.lanes.bounds import Caps, Guarantees
from waitlens.replay.policies.lanes.dedicated import DedicatedWindow
from waitlens.replay.policies.lanes.hours import OpeningHours
from waitlens.replay.policies.lanes.idle import IdleOnly
from waitlens.replay.policies.lanes.levels import Levels
from waitlens.replay.policies.lanes.merging import MergeQueues
from waitlens.replay.policies.lanes.per_person import PerPerson
from waitlens.replay.policies.lanes.preempting import PreemptingLanes
from waitlens.replay.policies.lanes.routing import Routing
from waitlens.replay.policies.order.dominant import DominantResource
from waitlens.replay.policies.order.shares import WeightedShares
from waitlens.replay.policies.outages import Outages, StoppedQueues
from waitlens.replay.policies.overcommit import Overcommit
from waitlens.replay.policies.placement.fragmentation import LeastFragmentation
from waitlens.replay.policies.placement.models import ModelPrices, ModelSpeeds, PreferModel
from waitlens.replay.policies.placement.spread import Spread
from waitlens.replay.policies.placement.topology import CrossRack, Topology
from waitlens.replay.policies.pool import Pool
from waitlens.replay.policies.preemption import ByPriority, ByQos, ByTier
from waitlens.replay.policies.proportion import Proportion
from waitlens.replay.policies.quota import Quota
from waitlens.replay.policies.quota_changes import QuotaChanges
from waitlens.replay.policies.quotas.borrowing import Borrowing
from waitlens.replay.policies.quotas.budgets import Budgets
from waitlens.replay.policies.reclaim import Reclaim
from waitlens.replay.policies.recorded_order import RecordedOrder
from waitlens.replay.policies.reservations import Reservations
from waitlens.replay.policies.reserve.headroom import Headroom
from waitlens.replay.policies.reserve.lending import LendReservations
from waitlens.replay.policies.score.exceptions import Exceptions
from waitlens.replay.policies.score.graph import CriticalPath, FanOut, Graph
from waitlens.replay.policies.score.inheritance import Inheritance
from waitlens.replay.policies.score.load import LoadSwitch
from waitlens.replay.policies.score.missed import MissedDeadlines
from waitlens.replay.policies.score.urgency import Urgency
from waitlens.replay.policies.score.value import Value
from waitlens.replay.policies.shortest import ShortestFirst
from waitlens.replay.policies.starvation.ageing import Ageing
from waitlens.replay.policies.starvation.boost import PreemptionBoost
from waitlens.replay.policies.starvation.max_wait import MaximumWait
from waitlens.replay.policies.starvation.min_share import MinimumShare
from waitlens.replay.policies.strict import StrictQueues
from waitlens.replay.policies.two_step import TwoStep
from waitlens.replay.policy import Policy

POLICIES: Final[tuple[type[Policy], ...]] = (
    # The workload and the cluster. Classes see jobs as recorded, and lanes see them as changed.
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
    Routing,
    QuotaChanges,
    MergeQueues,
    Estimates,
    Holds,
    Dependencies,
    ArrayThrottle,
    Outages,
    # Order. Of those that revise it, the last has the last word.
    RecordedOrder,
    FairTree,
    FirstComeFirstServed,
    ShortestFirst,
    WeightedShares,
    DominantResource,
    LoadSwitch,
    Graph,
    Value,
    Urgency,
    MissedDeadlines,
    CriticalPath,
    FanOut,
    Inheritance,
    Levels,
    Exceptions,
    Budgets,
    Ageing,
    MinimumShare,
    MaximumWait,
    PreemptionBoost,
    # Admission
    StoppedQueues,
    StrictQueues,
    Quota,
    Borrowing,
    FailureMargin,
    Headroom,
    Guarantees,
    Caps,
    PerPerson,
    OpeningHours,
    DedicatedWindow,
    Overcommit,
    TwoStep,
    # Placement
    Spread,
    LeastFragmentation,
    Topology,
    CrossRack,
    PreferModel,
    ModelSpeeds,
    ModelPrices,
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
    IdleOnly,
    PreemptingLanes,
    InterruptibleOnly,
    FrequencyCap,
    PreemptionHours,
    CheckpointOnNotice,
    MemoryDelay,
    Progressive,
    # Backfill
    Easy,
    Conservative,
)
