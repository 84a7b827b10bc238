# Required. The cluster's name, as in its groups' tag kubernetes.io/cluster/<name>.
cluster: ''

image:
  # Required. Where you pushed the image that the Dockerfile builds.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

temporal:
  # Required, as host:port.
  address: ''
  namespace: default
  # A Secret whose key `api-key` holds an API key. It turns TLS on.
  apiKeySecret: ''
  tls:
    # Any other setting here turns TLS on too.
    enabled: false
    # The name in the server's certificate, if the address has another.
    serverName: ''
    # A Secret whose key `ca.crt` holds the server's authority. Default: the public ones.
    caSecret: ''
    # A Secret with `tls.crt` and `tls.key`, for mutual TLS.
    clientSecret: ''

# The worker's settings file: any flag of `noderoll worker --help`, in camel case. Helm refuses one that is
# unknown, or of the wrong form.
settings: {}
#  region: eu-west-1
#  queueName: [noderoll-prod]

# More of the worker's environment, such as a Slack token from a Secret.
env: []
envFrom: []

serviceAccount:
  create: true
  # Default: the release's name.
  name: ''
  annotations: {}
  #  eks.amazonaws.com/role-arn: arn:aws:iam::123456789012:role/noderoll

rbac:
  create: true
  # Features whose permissions are withheld: plan, events, balancerDetails, drift, heartbeats, druid, resources.
  # Those for Cyclops' resources are granted only with settings.serveCyclops.
  # Requests may be deleted only with settings.deleteRequestsAfter.
  without: []
  # Where the worker may read what pod surge needs: true for everywhere, or a list of namespaces.
  # settings.podSurge grants it everywhere.
  podSurge: false
  # Secrets that the worker may read, for etcd-druid sidecars with TLS.
  secrets: []
  #  - { namespace: etcd, name: ca-etcd }

# One can be evicted, by noderoll itself too, while the other keeps hooks alive.
replicas: 2
priorityClassName: system-cluster-critical
resources:
  requests: { cpu: 250m, memory: 512Mi }
  limits: { memory: 2Gi }
nodeSelector: {}
tolerations: []
affinity: {}
podAnnotations: {}
podLabels: {}

metrics:
  # Serves /metrics, /healthz and /readyz.
  port: 9464
  # Both need the Prometheus operator.
  serviceMonitor:
    enabled: false
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
