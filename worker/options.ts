import { parseDuration, SECOND } from '../model/runtime/duration';
import { DEFAULT_SETTINGS as DEFAULTS } from '../model/settings';
import { GATE_OPTIONS } from './gates/options';
import { INTAKE_OPTIONS } from './intake/options';
import { METRICS_OPTIONS } from './metrics/options';
import { NOTIFY_OPTIONS } from './notify/options';
import { choice, choices, duration, DURATION_PATTERN, list, number, spelt, text, toggle } from './option-kinds';
import { RESOURCE_OPTIONS } from './resources/options';
import { ETCD_OPTIONS } from './etcd/options';

/** A name that ends in `Ms` is written without that: `pollIntervalMs` is `--poll-interval`. */
export const OPTIONS = {
  cluster: text("The cluster's name, as in its groups' tags. Required"),
  groups: list("Touch only these Auto Scaling groups, and count them as the cluster's even if untagged"),
  kubeconfig: text("Path of a kubeconfig. Otherwise KUBECONFIG, ~/.kube/config or the pod's service account"),
  region: text('The AWS region. Otherwise AWS_REGION or the AWS profile'),
  logLevel: choice(['debug', 'info', 'warn', 'error'], 'info', 'The least level that is logged'),
  allowedHosts: list('Names, *.suffix patterns and CIDRs that HTTP checks may call, besides nodes and services'),
  healthCheckTimeoutMs: duration(5 * SECOND, 'How long one request of an HTTP check or trigger may take'),
  defaultCyclingTimeoutMs: duration(
    DEFAULTS.defaultCyclingTimeoutMs,
    'How long a node may take to empty, unless its request says',
  ),
  defaultScaleUpTimeoutMs: duration(DEFAULTS.defaultScaleUpTimeoutMs, 'The scaleUpTimeout of a request that has none'),
  defaultEquilibriumTimeoutMs: duration(
    DEFAULTS.defaultEquilibriumTimeoutMs,
    'The equilibriumTimeout of a request that has none',
  ),
  awsRate: number(10, 1, 'Calls a second to each AWS service'),
  pollIntervalMs: duration(
    DEFAULTS.pollIntervalMs,
    'How often AWS and HTTP checks are asked while something is awaited',
  ),
  settleMs: duration(DEFAULTS.settleMs, "How long AWS' reads get to catch up with a write whose outcome is in doubt"),
  launchWaitMs: duration(
    DEFAULTS.launchWaitMs,
    'How long a launch is awaited before the last nodes go, or healing lowers desired capacity',
  ),
  stuckPodMs: duration(DEFAULTS.stuckPodMs, 'How long a pod is awaited past its own grace period'),
  unreachableMs: duration(DEFAULTS.unreachableMs, 'How long pods are awaited on a node whose kubelet does not answer'),
  volumeWaitMs: duration(DEFAULTS.volumeWaitMs, "How long a drained node's volumes get to detach"),
  registrationWaitMs: duration(
    DEFAULTS.registrationWaitMs,
    'How long after its launch an instance with a hook or an interruption notice may yet become a Node',
  ),
  leaveTimeoutMs: duration(
    DEFAULTS.leaveTimeoutMs,
    "How long a released instance may take to leave, others' hooks included",
  ),
  livenessIntervalMs: duration(
    DEFAULTS.livenessIntervalMs,
    'How often workflows check that those they wait for are alive',
  ),
  idleHeartbeatMs: duration(
    DEFAULTS.idleHeartbeatMs,
    'How often a wait heartbeats, once it has made no progress for half as long',
  ),
  historyLimit: number(DEFAULTS.historyLimit, 100, 'The number of events at which a workflow continues as new'),
  maxDrainConcurrency: number(DEFAULTS.maxDrainConcurrency, 1, 'How many hooks may drain at once, across all workers'),
  deleteBeforeDeadline: toggle(
    DEFAULTS.deleteBeforeDeadline,
    "Delete pods, past their budgets, just before AWS' deadline would kill them",
  ),
  podSurge: toggle(
    DEFAULTS.podSurge,
    "Start each Deployment's pod elsewhere before it is evicted, unless an annotation or the request says not to",
  ),
  failedDrainResult: choice(
    ['ABANDON', 'CONTINUE'],
    DEFAULTS.failedDrainResult,
    'How a hook is completed when its node could not be drained',
  ),
  deregister: choice(
    ['auto', 'alongside', 'before', 'off'],
    DEFAULTS.deregister,
    'When, relative to the drain, a node leaves its load balancers. With auto, first if it serves only its own pods',
  ),
  deregisterTargetTypes: choices(['target-group', 'classic-elb'], 'The kinds of load balancer that are searched'),
  nlbLagMs: {
    ...duration(DEFAULTS.nlbLagMs, 'How long a network load balancer may go on sending to a deregistered node'),
    spelling: spelt(`[+-]?0|[+]?(${DURATION_PATTERN})+|-([0.]+[a-z]+)+`, {
      type: ['string', 'integer'],
      minimum: 0,
      maximum: 0,
    }),
    read: (value: string) => ((parseDuration(value) ?? -1) >= 0 ? parseDuration(value) : undefined),
  },
  ...GATE_OPTIONS,
  ...METRICS_OPTIONS,
  ...NOTIFY_OPTIONS,
  ...INTAKE_OPTIONS,
  ...RESOURCE_OPTIONS,
  ...ETCD_OPTIONS,
};
