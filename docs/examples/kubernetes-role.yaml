# All that `waitlens collect kubernetes` reads. A rule for an API that the cluster lacks does no harm.
apiVersion: v1
kind: Namespace
metadata: {name: waitlens}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: waitlens, namespace: waitlens}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: waitlens}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, events, resourcequotas, persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: ["scheduling.k8s.io"]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: ["resource.k8s.io"]
    resources: [resourceclaims, resourceclaimtemplates, resourceslices, deviceclasses]
    verbs: [list, watch]
  - apiGroups: ["jobset.x-k8s.io"]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: ["kubeflow.org"]
    resources: [pytorchjobs, tfjobs, mpijobs]
    verbs: [list, watch]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: [trainjobs]
    verbs: [list, watch]
  - apiGroups: ["ray.io"]
    resources: [rayjobs, rayclusters]
    verbs: [list, watch]
  - apiGroups: ["kueue.x-k8s.io"]
    resources: [workloads, clusterqueues, localqueues, cohorts, resourceflavors, admissionchecks,
        workloadpriorityclasses, topologies]
    verbs: [list, watch]
  - apiGroups: ["batch.volcano.sh"]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: ["scheduling.volcano.sh"]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: ["scheduling.run.ai"]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: ["scheduling.x-k8s.io"]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [kueue-manager-config]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [volcano-scheduler-configmap]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [yunikorn-configs]
    verbs: [get]
  # Only for the first training step. Without this rule, startup times are unknown.
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: waitlens}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: waitlens}
subjects:
  - {kind: ServiceAccount, name: waitlens, namespace: waitlens}
