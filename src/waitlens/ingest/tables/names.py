"""The usual titles of columns and the usual words for a job's state. The likeliest title comes first."""

from typing import NamedTuple


class Usual(NamedTuple):
    """Both by field, as words between spaces."""

    titles: dict[str, str]
    padding: dict[str, str]  # words that do not change what a title means


SIMPLIFIED = str.maketrans(
    "務業戶佇隊數時間開結狀態節點稱號優級項內運創請長總機類實際屬團",
    "务业户队队数时间开结状态节点称号优级项内运创请长总机类实际属团",
)

JOB_TITLES = {
    "job_id": (
        "job_id job_unique_id task_id id job job_no job_number run_id workload_id instance_sn task 任务id "
        "作业id 任务编号 作业编号 作业号 任务号 编号"
    ),
    "name": "job_name task_name name pod_name pod display_name 任务名称 作业名称 任务名 作业名 名称",
    "tenant": (
        "tenant tenant_id tenant_name account account_id account_name vc virtual_cluster team organization "
        "org department namespace workspace group user_group 租户 租户名称 租户id 所属租户 团队 部门 账户 "
        "账号 用户组 工作空间 命名空间"
    ),
    "owner": (
        "owner user user_name user_id submitter submitted_by creator created_by 用户 用户名 用户id 提交人 "
        "提交者 提交用户 创建人 创建者"
    ),
    "project": "project project_id project_name 项目 项目名称 所属项目",
    "job_type": "job_type task_type workload_type type class workload 任务类型 作业类型 类型",
    "queue": (
        "queue_name queue queue_id partition partition_name partition_id partition_id_x resource_pool pool "
        "resource_group 队列 队列名称 队列名 所属队列 分区 资源池 资源组 资源队列"
    ),
    "cluster": "cluster cluster_name 集群 集群名称",
    "qos": "qos priority_class 服务等级",
    "priority": "priority priority_x prio 优先级",
    "state": (
        "final_status new_status job_state job_status state status pod_phase phase result 任务状态 "
        "作业状态 运行状态 状态"
    ),
    "reason": "pending_reason wait_reason reason 排队原因 等待原因",
    "submitted_at": (
        "submit_time submitted_at submit submitted submission_time submitted_time submit_at submit_date "
        "time_submit submit_ts submit_timestamp creation_time created_at create_time created_time created "
        "creation_timestamp gmt_create queued_at enqueue_time enqueued_at arrival_time arrival 提交时间 "
        "创建时间 提交日期 入队时间"
    ),
    "eligible_at": "eligible_time eligible_at eligible time_eligible 就绪时间",
    "admitted_at": "admitted_at admit_time admission_time 准入时间",
    "started_at": (
        "scheduled_time scheduled_at allocated_at start_time started_at start started started_time "
        "start_at start_date time_start start_ts start_timestamp begin_time launch_time starting_time "
        "dispatch_time 调度时间 开始时间 启动时间 开始运行时间 运行开始时间"
    ),
    "first_step_at": "first_step_at first_step_time 首步时间",
    "ended_at": (
        "end_time ended_at end ended end_at end_date time_end end_ts end_timestamp finish_time finished_at "
        "finished_time finished finish completion_time completed_at stop_time deletion_time 结束时间 "
        "完成时间 终止时间 停止时间"
    ),
    "released_at": "released_at release_time 释放时间",
    "deadline": "deadline 截止时间",
    "wait_seconds": (
        "wait_time wait waiting_time queue_time queue_wait queue_duration queued_time queue_delay "
        "pending_time 排队时长 等待时长 排队时间 等待时间 排队耗时"
    ),
    "run_seconds": (
        "run_time duration elapsed elapsed_time run run_duration running_time execution_time 运行时长 "
        "运行时间 执行时长 时长 耗时"
    ),
    "time_limit": (
        "time_limit walltime_limit wallclock_req req_walltime requested_time requested_walltime wall_time "
        "max_runtime wallclock_limit requested_wall_time 时限 时间限制 最长运行时间 最大运行时长"
    ),
    "gpus": (
        "gpus gpu_num num_gpu num_gpus gpu_count n_gpus gpu gpus_req req_gpus gpu_request gpus_requested "
        "requested_gpus total_gpus number_of_gpus num_chips npus npu_num cards 卡数 gpu卡数 gpu数 gpu数量 "
        "总卡数 申请卡数 显卡数 显卡数量 加速卡数"
    ),
    "gpus_per_node": (
        "gpus_per_node gpu_per_node gpus_per_pod gpu_per_pod gpus_per_worker gpu_per_worker gres "
        "每节点卡数 单节点卡数 单机卡数"
    ),
    "gpu_model": (
        "gpu_model gpu_type gpu_spec chip_type accelerator_type gpu型号 gpu类型 卡型 卡型号 卡类型 显卡型号"
    ),
    "cpus": (
        "cpus cpu_num num_cpu num_cpus cpu_count n_cpus cpu req_cpus cpus_req processors_req cpu_request "
        "requested_cpus cpu_cores cores processors alloc_cpus cpu核数 cpu数 cpu数量 核数"
    ),
    "cpus_per_node": "cpus_per_node cpu_per_node cpus_per_pod cpu_per_pod cpu_per_worker 每节点核数",
    "memory_mb": "memory mem ram mem_req req_mem req_mem_total memory_request requested_memory 内存 内存大小",
    "memory_per_node": "memory_per_node mem_per_node mem_per_pod memory_per_pod 每节点内存",
    "nodes": (
        "node_num num_nodes node_count n_nodes nodes_req req_nodes alloc_nodes nodes worker_num workers "
        "replicas num_inst inst_num 节点数 节点数量 机器数 实例数 副本数"
    ),
    "node_names": (
        "node_list node_names hosts host_list exec_host node_name node host hostname machine 节点列表 "
        "运行节点 节点名称 节点"
    ),
    "resources": "req_tres alloc_tres tres_req tres_alloc tres",
    "depends_on": "depends_on dependencies dependency 依赖 依赖任务",
}

NODE_TITLES = {
    "name": "node_name node hostname host machine node_id sn name 节点名称 节点名 节点 主机名 机器名 节点id",
    "gpus": (
        "gpus gpu gpu_num num_gpu num_gpus gpu_count gpu_capacity_num gpu_capacity cap_gpu total_gpus gres "
        "卡数 gpu卡数 gpu数 gpu数量 总卡数"
    ),
    "cpus": "cpus cpu cpu_num num_cpus cpu_count cpu_cores cores cap_cpu cpu核数 cpu数 核数",
    "memory_mb": "memory mem cap_mem 内存 内存大小",
    "gpu_model": "gpu_model gpu_type model gpu型号 gpu类型 卡型 卡型号 显卡型号 型号",
    "queues": "queues queue partitions partition pool resource_pool 队列 分区 资源池 资源组",
    "rack": "rack switch leaf_switch 机架 机柜 交换机",
    "features": "features labels 标签",
    "taints": "taints 污点",
}

_OF_A_JOB = "job task pod local metadata 任务 作业"
_OF_A_NAME = f"{_OF_A_JOB} name id hash genid 所属 名称"
_OF_A_TIME = f"{_OF_A_JOB} actual time timestamp ts date datetime epoch unix at on 实际 时间 日期"
_OF_AN_AMOUNT = "num n number of count total 总 数量 数"
_OF_A_REQUEST = f"{_OF_A_JOB} {_OF_AN_AMOUNT} req request requested alloc allocated limit 申请 请求 分配"
_OF_A_CAPACITY = f"{_OF_AN_AMOUNT} capacity allocatable per node"

JOBS = Usual(
    JOB_TITLES,
    {
        **dict.fromkeys(("job_id", "name", "priority", "wait_seconds", "run_seconds"), _OF_A_JOB),
        **dict.fromkeys(("tenant", "owner", "project", "queue"), _OF_A_NAME),
        **dict.fromkeys(("submitted_at", "eligible_at", "started_at", "ended_at"), _OF_A_TIME),
        **dict.fromkeys(("gpus", "gpus_per_node", "cpus", "memory_mb", "nodes"), _OF_A_REQUEST),
        "state": f"{_OF_A_JOB} final end 最终 当前",
    },
)
NODES = Usual(NODE_TITLES, dict.fromkeys(("gpus", "cpus", "memory_mb"), _OF_A_CAPACITY))
DAYS = Usual({"day": "date day 日期", "total": "total 合计 总计"}, {})

_STATE_WORDS = {
    "pending": (
        "pending pd queued queuing queueing waiting submitted created held 排队 排队中 等待 等待中 待调度 "
        "已提交"
    ),
    "running": "running r active started 运行 运行中 执行中",
    "suspended": "suspended paused 挂起 已挂起 暂停 已暂停",
    "completed": (
        "completed complete cd succeeded success successful succeed finished done pass passed ok 完成 "
        "已完成 成功 运行成功 执行成功 已结束"
    ),
    "failed": (
        "failed fail failure f error exit node_fail boot_fail out_of_memory oom oomkilled 失败 已失败 "
        "运行失败 执行失败 异常 错误"
    ),
    "timeout": "timeout timed_out to deadline 超时 已超时",
    "preempted": "preempted evicted requeued 抢占 被抢占 已抢占 驱逐 被驱逐",
    "cancelled": (
        "cancelled canceled ca killed stopped aborted deleted terminated 取消 已取消 停止 已停止 终止 已终止"
    ),
}
STATE_OF = {word: state for state, words in _STATE_WORDS.items() for word in words.split()}
