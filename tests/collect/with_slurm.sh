#!/bin/sh
# Runs a command beside a real Slurm with one emulated node of 8 GPUs. Needs root, and Debian's
# slurmctld slurmd slurmdbd slurm-client munge mariadb-server iproute2.
# All of it lives in namespaces of its own: only loopback, and nothing outlives the command.
set -eu
PATH=$PATH:/usr/sbin:/sbin

if [ $$ != 1 ]; then
    for program in slurmctld slurmd slurmdbd sacct munged mariadbd ip; do
        command -v $program >/dev/null || { echo "$0: $program is not installed; see the top of this file" >&2; exit 1; }
    done
    exec unshare --net --mount --uts --pid --fork --mount-proc --kill-child sh "$0" "$@"
fi

await() {
    for _ in $(seq 240); do
        if eval "$1" >/dev/null 2>&1; then return; fi
        sleep 0.5
    done
    tail /run/slurm/*.log >&2
    echo "$0: gave up waiting for: $1" >&2
    exit 1
}

mount -t tmpfs -o mode=755 none /run
mkdir -p /run/slurm/state /run/slurm/spool /run/munge /run/mysqld
cd /run/slurm
hostname localhost
ip link set lo up
ip addr add 127.0.1.1/8 dev lo  # names do not resolve while 127.0.0.1 is the only address
for gpu in $(seq 0 7); do mknod gpu"$gpu" c 1 3; done

export SLURM_CONF=/run/slurm/slurm.conf WAITLENS_REAL_SLURM=1
cat >slurm.conf <<END
ClusterName=loopback
SlurmctldHost=localhost
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=/run/slurm/slurmctld.log
SlurmdLogFile=/run/slurm/slurmd.log
SlurmdParameters=config_overrides
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageTRES=gres/gpu
PrivateData=jobs
NodeName=gpu01 NodeHostname=localhost CPUs=8 RealMemory=1000 Gres=gpu:8
PartitionName=gpu Nodes=gpu01 Default=YES
END
echo "Name=gpu File=/run/slurm/gpu[0-7]" >gres.conf
echo "CgroupPlugin=cgroup/v1" >cgroup.conf
(umask 77 && cat >slurmdbd.conf) <<END
DbdHost=localhost
SlurmUser=root
LogFile=/run/slurm/slurmdbd.log
PrivateData=jobs
StorageType=accounting_storage/mysql
StorageUser=root
END

mungekey --create --keyfile=/run/munge/key
munged --key-file=/run/munge/key --log-file=/run/slurm/munged.log --seed-file=/run/munge/seed
database="--no-defaults --user=root --datadir=/run/slurm/db --innodb-log-file-size=16M"
mariadb-install-db $database --skip-test-db >install.log 2>&1
mariadbd $database --skip-networking --socket=/run/mysqld/mysqld.sock >mariadbd.log 2>&1 &
await "mariadb -e 'select 1'"
slurmdbd
await "sacctmgr show cluster"
sacctmgr -iQ add cluster loopback >>install.log
sacctmgr -iQ add account team >>install.log
sacctmgr -iQ add user nobody account=team >>install.log
slurmctld
slurmd -N gpu01
await "sinfo -h -o %T | grep -x idle"

cd "$OLDPWD"
"$@"
