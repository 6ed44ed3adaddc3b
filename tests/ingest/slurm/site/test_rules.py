import json

import pytest

from waitlens.cluster.limits import Claimant, Demand, Ledger
from waitlens.model.records import Event, Limit, Rejected, Setting

CONF = "ClusterName=oak\nAccountingStorageEnforce=safe\n"
ASSOCIATIONS = """Cluster|ID|Account|User|ParentName|GrpTRES|MaxTRES|GrpTRESMins
oak|1|root|||||
oak|2|lab||root|gres/gpu=16|gres/gpu=4|cpu=900
oak|3|team||lab||gres/gpu=4|
oak|4|team|ann|||gres/gpu=4|
oak|5|team|bob|||gres/gpu=8|
elm|2|lab||root|gres/gpu=1||
"""
QOS = """Name|Priority|Flags|GrpTRES|MaxTRES
normal|0|||
wide|0|||gres/gpu=32
over|0|OverPartQOS,PartitionTimeLimit||gres/gpu=3
small|0|||gres/gpu=1
"""
TRES = "Type|Name|ID\ngres|gpu|1001\n"


def change(day, gpus):
    info = f"grp_tres = if (id_assoc=2, '1001={gpus}', grp_tres)"
    return f"1970-01-0{day + 1}T00:00:00|Modify Associations|ann|(id_assoc=2)|{info}\n"


def settings(site, scope):
    return {key: json.loads(value) for key, value in site.rows(Setting, "key", "value", scope=scope)}


@pytest.mark.parametrize(
    ("owner", "queue", "qos", "gpus", "seconds", "rule"),
    [
        ("ann", "gpu", "normal", 5, 60, "lab"),  # inherited through team
        ("bob", "gpu", "normal", 8, 60, None),  # his own is first, though larger
        ("ann", "gpu", "wide", 16, 60, None),  # a QOS comes before any association
        ("ann", "gpu", "wide", 17, 60, "lab"),  # but a group limit above still binds
        ("ann", "debug", "wide", 2, 60, "small"),
        ("ann", "debug", "over", 2, 60, None),
        ("ann", "gpu", "normal", 1, 3601, "gpu"),
        ("ann", "gpu", "over", 1, 3601, None),
    ],
)
def test_the_first_level_that_sets_a_limit_wins(site, owner, queue, qos, gpus, seconds, rule):
    site.add("slurm.conf", f"{CONF}PartitionName=gpu MaxTime=60\nPartitionName=debug QOS=small\n")
    site.add("assoc", ASSOCIATIONS)
    site.add("qos", QOS)
    ledger = Ledger(Limit(**row) for row in site.assembled().frame(Limit).to_dicts())
    checks = ledger.checks(Claimant("team", owner, queue, qos), Demand(gpus, seconds=seconds))
    broken = next((check for check in checks if not check.passes()), None)
    assert (broken and broken.meters[0].limit.name) == rule


def test_a_qos_switches_off_the_same_limit_of_every_association(site):
    site.add("slurm.conf", CONF)
    site.add(
        "assoc", "Account|User|ParentName|GrpTRES|MaxJobs\nroot||||\nlab||root|gres/gpu=8|\nlab|ann|||1\n"
    )
    site.add("qos", "Name|GrpTRES|MaxJobsPA\nbig|gres/gpu=32|10\n")
    by_slot = {}
    for slot, name, kind in reversed(
        site.assembled().frame(Limit).sort("precedence").select("slot", "name", "kind").rows()
    ):
        by_slot[slot] = name, kind
    assert by_slot["group level gpus"] == ("big", "QOS")
    assert by_slot["owner level jobs"] == ("big", "QOS exemption")


def test_an_association_for_a_partition_replaces_the_plain_one(site):
    site.add("slurm.conf", f"{CONF}PartitionName=gpu\nPartitionName=cpu\n")
    site.add("assoc", "Account|User|Partition|GrpTRES\nlab|||\nlab|ann||gres/gpu=8\nlab|ann|gpu|\n")
    assert site.rows(Limit, "amount", "queues") == [(8, ["cpu"])]


@pytest.mark.parametrize("weights", ["", "TRESBillingWeights=gres/gpu=9"])
def test_a_limit_on_billing_stays_one(site, weights):
    site.add("slurm.conf", f"{CONF}PartitionName=gpu {weights}\n")
    site.add("qos", "Name|GrpTRESMins\nnormal|billing=1\n")
    assert site.rows(Limit, "resource", "amount") == [("billing", 60)]


def test_a_limit_far_above_a_job_binds_also_once_it_is_dated(site):
    site.add("slurm.conf", CONF)
    site.add("tres", TRES)
    site.add("assoc", ASSOCIATIONS + "oak|6|group||team|||\noak|7|group|cy||||\n")
    added = "".join(
        f"1970-01-01T00:00:00|Add Associations|root|id_assoc={n}|acct='{name}', parent_acct='{parent}', shares=1\n"
        for n, name, parent in ((2, "lab", "root"), (3, "team", "root"), (6, "group", "root"))
    )
    # Those below were moved there, which is not logged, and the one between has a change of its own.
    added += "1970-01-01T09:00:00|Modify Associations|root|(id_assoc=3)|grp_jobs=9\n"
    site.add("changes", f"Time|Action|Actor|Where|Info\n{added}{change(1, 8)}{change(2, 16)}")
    assert site.rows(Limit, "amount", "tenants", per="group", resource="gpus") == [
        (amount, ["group", "lab", "team"]) for amount in (8, 16)
    ]


@pytest.mark.parametrize(
    ("private", "rows"), [("", "lab|ann|\n"), ("PrivateData=users\n", "lab||\nlab|ann|\n")]
)
def test_associations_that_are_hidden_leave_limits_uncovered(site, private, rows):
    site.add("slurm.conf", CONF + private)
    site.add("qos", QOS)
    site.add("assoc", f"Account|User|GrpTRES\n{rows}")
    assert "limits" not in site.assembled().provides


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("Exclusive=NODE OverSubscribe=NO", {"exclusive": True}),
        ("Exclusive=USER OverSubscribe=NO", {"exclusive": False, "exclusive_owner": True}),
        ("ExclusiveUser=YES OverSubscribe=FORCE:2", {"exclusive_owner": True, "oversubscribe": 2}),
    ],
)
def test_how_a_partition_shares_its_nodes(site, words, found):
    site.add("partitions", f"PartitionName=gpu {words} State=UP TotalCPUs=8\n")
    assert found.items() <= settings(site, "queue").items()


def test_limits_that_are_not_enforced_do_not_apply(site):
    site.add("slurm.conf", "ClusterName=oak\n")
    site.add("assoc", ASSOCIATIONS)
    assert site.rows(Limit, "name") == []
    assert "limits" in site.assembled().provides


def test_limits_are_covered_only_with_both_qos_and_associations(site):
    site.add("slurm.conf", CONF)
    site.add("assoc", ASSOCIATIONS)
    assert "limits" not in site.assembled().provides
    site.add("qos", QOS.splitlines()[0])
    assert "limits" in site.assembled().provides


def test_transactions_date_a_limit(site):
    for name, text in {"slurm.conf": CONF, "assoc": ASSOCIATIONS, "tres": TRES}.items():
        site.add(name, text)
    for copy in ("first", "overlapping"):
        site.add(copy, "Time|Action|Actor|Where|Info\n" + change(1, 8) + change(2, 16))
    assert site.rows(Limit, "amount", "valid_from", "valid_until", per="group", resource="gpus") == [
        (8, 86_400, 172_800),
        (16, 172_800, None),
    ]
    assert site.rows(Event, "rule", "actor", "detail")[1:] == [("lab", "ann", "GrpTRES=gres/gpu=16")]
    assert "before they were changed" in site.assembled().remarks[0]


def test_fixed_width_that_cuts_a_limit_is_rejected(site):
    ruler = "      Name   Priority       GrpTRES \n---------- ---------- ------------- \n"
    site.add("qos", f"{ruler}    normal         10    gres/gpu=4 \n       big          0 cpu=100,gres+ \n")
    assert site.rows(Limit, "name", "amount") == [("normal", 4)]
    [(line, reason)] = site.rows(Rejected, "line", "reason")
    assert line == 4
    assert "-P" in reason


def test_sshare_gives_the_tree(site):
    site.add("sshare", "Account|User|RawShares|FairShare\nroot|||\n lab||5|\n  team||2|\n   team|ann|1|0.5\n")
    assert site.rows(Setting, "name", "value", key="parent") == [("lab", '"root"'), ("team", '"lab"')]
    assert site.rows(Setting, "name", "value", scope="owner") == [("team/ann", "1")]


def test_defaults_are_filled_in_and_the_rest_is_listed(site):
    site.add(
        "slurm.conf",
        f"{CONF}SchedulerParameters=bf_window=60,bf_max_job_user=5,defer\nCompleteWait=0\nMCSPlugin=mcs/none\n",
    )
    found = settings(site, "cluster")
    assert (found["backfill"], found["backfill.window"], found["pass_seconds"]) == ("conservative", 3600, 60)
    assert (found["requeue_delay"], found["max_age"], found["preemption"]) == (121, 604_800, "none")
    assert settings(site, "unmodelled") == {"defer": True}
    assert found["backfill.per_owner"] == 5


@pytest.mark.parametrize("weights", ["CPU=1.0,Mem=0.25G,GRES/gpu=16", "cpu=1e-3,mem=.25GB,gres/gpu=16."])
def test_billing_weights_are_per_megabyte(site, weights):
    site.add("slurm.conf", f'PartitionName=gpu TRESBillingWeights="{weights}"\n')
    found = settings(site, "queue")
    assert (found["billing.gpus"], found["billing.memory_mb"]) == (16, 0.25 / 1024)


@pytest.mark.parametrize(
    ("private", "second_user", "hidden", "proven"),
    [
        ("jobs", "ann", True, False),
        ("all", "ann", True, False),
        ("jobs", "bob", False, False),
        ("usage", "ann", False, True),
    ],
)
def test_private_data(site, private, second_user, hidden, proven):
    site.add("slurm.conf", f"{CONF}PrivateData={private}\n")
    rows = (
        f"{n}|{user}|PENDING|2026-01-01T00:00:00|Unknown|Unknown\n"
        for n, user in ((1, "ann"), (2, second_user))
    )
    site.add("sacct", "JobID|User|State|Submit|Start|End\n" + "".join(rows))
    assert settings(site, "cluster").get("jobs_hidden", False) == hidden
    assert ("all_jobs" in site.assembled().provides) == proven


def test_titles_and_empty_rows_are_passed_over(site):
    facts = site.add("qos", "Our limits||\n||\nName|Priority|GrpJobs\nnormal|0|5\n||\n")
    assert site.rows(Limit, "name", "amount") == [("normal", 5)]
    assert (facts.used, facts.skipped, facts.rejected) == (1, 4, 0)


def test_a_job_table_with_names_and_priorities_is_no_list_of_qos(site):
    site.add("jobs", "job_id|name|priority|submit_time|start_time\n1|a|5|1790000000|1790000009\n")
    assert not site.sources()[0].format.startswith("sacctmgr")


def test_one_transaction_changes_several_associations(site):
    for name, text in {"slurm.conf": CONF, "assoc": ASSOCIATIONS, "tres": TRES}.items():
        site.add(name, text)
    info = (
        "grp_tres = if (id_assoc=4, '1001=2', grp_tres), grp_tres = if (id_assoc=5, '1=9,1001=2', grp_tres)"
    )
    row = f"1970-01-02T00:00:00|Modify Associations|root|(id_assoc=3 || id_assoc=4 || id_assoc=5)|{info}\n"
    site.add("changes", f"Time|Action|Actor|Where|Info\n{row}")
    assert site.rows(Event, "detail") == [
        ("User=ann GrpTRES=gres/gpu=2",),
        ("User=bob GrpTRES=cpu=9,gres/gpu=2",),
    ]


@pytest.mark.parametrize(("second", "changed"), [("1001=2", [("wide",), ("small",)]), ("1=9,1001=2", [])])
def test_one_transaction_changes_several_qos(site, second, changed):
    site.add("qos", QOS)
    site.add("tres", TRES)
    info = f"grp_tres = if (id=2, '1001=2', grp_tres), grp_tres = if (id=4, '{second}', grp_tres)"
    row = f"1970-01-02T00:00:00|Modify QOS|root|(name='wide' || name='small')|{info}\n"
    site.add("changes", f"Time|Action|Actor|Where|Info\n{row}")
    assert site.rows(Event, "rule") == changed
    assert any("which got which" in remark for remark in site.assembled().remarks) == (not changed)


def test_a_transaction_of_another_cluster_changes_nothing_here(site):
    for name, text in {"slurm.conf": CONF, "assoc": ASSOCIATIONS, "tres": TRES}.items():
        site.add(name, text)
    rows = change(1, 16).replace("|ann|", "|ann|oak|") + change(2, 1).replace("|ann|", "|ann|elm|")
    site.add("changes", f"Time|Action|Actor|Cluster|Where|Info\n{rows}")
    site.add("overlapping", f"Time|Action|Actor|Where|Info\n{change(1, 16)}")
    assert site.rows(Event, "detail") == [("GrpTRES=gres/gpu=16",)]


def test_percentages_are_not_taken_for_amounts(site):
    site.add("slurm.conf", CONF)
    site.add("assoc", ASSOCIATIONS)
    site.add("qos", "Name|Flags|GrpTRES|GrpJobs\nhalf|DenyOnLimit,Relative|gres/gpu=50|9\n")
    assert site.rows(Limit, "resource", "amount", name="half") == [("jobs", 9)]
    assert "limits" not in site.assembled().provides
    assert "half are percentages" in site.assembled().remarks[0]


def test_a_parents_limit_is_not_known_without_the_tree(site):
    site.add("qos", QOS)
    site.add("assoc", "Account|User|GrpTRES\nroot||\nlab||gres/gpu=16\nteam||gres/gpu=8\nteam|ann|\n")
    assert "limits" not in site.assembled().provides
    assert "share the limits of lab." in site.assembled().remarks[0]
    site.add("tree", "Account|User|ParentName\nroot||\nlab||root\nteam||lab\nteam|ann|\n")
    assert "limits" in site.assembled().provides


def test_the_old_spelling_of_enforced_limits(site):
    site.add("slurm.conf", "ClusterName=oak\nAccountingStorageEnforce=2\n")
    site.add("qos", QOS)
    assert site.rows(Limit, "amount", name="wide") == [(32,)]
