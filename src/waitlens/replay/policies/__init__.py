"""The registry. A policy is one class and one line here; its place decides when its hooks are called."""

from typing import Final

from waitlens.replay.policies.admission import Flavors, Overcommit, StrictQueues, TwoStep
from waitlens.replay.policies.backfill import Conservative, Easy
from waitlens.replay.policies.borrowing import Borrowing
from waitlens.replay.policies.budgets import Budgets
from waitlens.replay.policies.classes import Classes, Exceptions
from waitlens.replay.policies.demand import Defer, Drop, ScaleLoad, Shrink
from waitlens.replay.policies.eligibility import ArrayThrottle, Dependencies, Holds
from waitlens.replay.policies.eviction_terms import (
    CheckpointOnNotice,
    FrequencyCap,
    InterruptibleOnly,
    MemoryDelay,
    PreemptionHours,
)
from waitlens.replay.policies.evictor import Evictor
from waitlens.replay.policies.fair_share import DominantResource, FairTree, WeightedShares
from waitlens.replay.policies.gpu_models import ModelPrices, ModelSpeeds, PreferModel
from waitlens.replay.policies.hardware import AddNodes, FailureMargin, Pool
from waitlens.replay.policies.headroom import Headroom
from waitlens.replay.policies.lane_bounds import Caps, Guarantees, PerPerson
from waitlens.replay.policies.lane_hours import DedicatedWindow, OpeningHours
from waitlens.replay.policies.lanes import IdleOnly, Levels, PreemptingLanes, Routing
from waitlens.replay.policies.limit_changes import QuotaChanges
from waitlens.replay.policies.limits import Quota
from waitlens.replay.policies.merging import MergeQueues
from waitlens.replay.policies.order import FirstComeFirstServed, LargeAndLate, RecordedOrder, ShortestFirst
from waitlens.replay.policies.outages import Downtime, Outages, StoppedQueues
from waitlens.replay.policies.pipelines import CriticalPath, FanOut, Graph, Inheritance
from waitlens.replay.policies.placement import GivingUp, LeastFragmentation, Preferences, Spread
from waitlens.replay.policies.preemption import ByPriority, ByQos, ByTier
from waitlens.replay.policies.progressive import Progressive
from waitlens.replay.policies.proportion import Proportion
from waitlens.replay.policies.racks import CrossRack, Topology
from waitlens.replay.policies.reclaim import Reclaim
from waitlens.replay.policies.reservations import LendReservations, Reservations
from waitlens.replay.policies.scores import LoadSwitch, MissedDeadlines, Urgency, Value
from waitlens.replay.policies.starvation import Ageing, MaximumWait, MinimumShare, PreemptionBoost
from waitlens.replay.policies.turnaround import AccurateLimits, Estimates, FasterPreparation, FasterRelease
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
    LargeAndLate,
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
    Downtime,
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
    Preferences,
    GivingUp,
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
