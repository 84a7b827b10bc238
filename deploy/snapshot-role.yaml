# What `noderoll snapshot` and `noderoll rehearse` read. The chart does not install it: apply it, and bind it to people.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: noderoll-snapshot
rules:
  - apiGroups: ['']
    resources: [nodes, namespaces, persistentvolumes, resourcequotas]
    verbs: [list]
  - apiGroups: ['']
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets, controllerrevisions]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # Optional: without it, a report cannot name the webhooks that it leaves out.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list]
