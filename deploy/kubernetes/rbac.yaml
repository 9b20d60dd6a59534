# All that joingate needs for --kubeconfig. See docs/kubernetes.md.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: joingate
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: joingate
rules:
  # To match members to Nodes.
  - apiGroups: ['']
    resources: [nodes]
    verbs: [list]
  # To set EtcdIsVoter.
  - apiGroups: ['']
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: joingate
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: joingate
subjects:
  - kind: ServiceAccount
    name: joingate
    namespace: kube-system
  # A client certificate, as from: kubeadm kubeconfig user --client-name joingate
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: joingate
