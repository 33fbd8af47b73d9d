# The account that stallwatch reads a cluster with. It can change nothing, and read no Secret or ConfigMap.
#
#   kubectl apply -f role.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: stallwatch
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stallwatch
  namespace: stallwatch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: stallwatch
rules:
  - apiGroups: ['']
    resources: [nodes, namespaces, pods, persistentvolumeclaims, events]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  # For `quoteLogs: true`. It lets the account read the log of every pod.
  # - apiGroups: ['']
  #   resources: [pods/log]
  #   verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: stallwatch
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: stallwatch
subjects:
  - kind: ServiceAccount
    name: stallwatch
    namespace: stallwatch
