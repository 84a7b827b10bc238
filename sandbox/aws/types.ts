import type { Switches } from './switches';
import type { Profile, Timings } from './timings';

export type ServiceName =
  'autoscaling' | 'ec2' | 'sqs' | 'elb' | 'elbv2' | 'iam' | 'sts' | 'events' | 'ssm' | 'cloudwatch';

export interface AwsOptions {
  /** Default `us-east-1`. It has three zones: a, b and c. */
  region?: string;
  /** In the place of those three. */
  zones?: string[];
  /** A file to which each call is appended as a line of JSON. Default none. */
  callLog?: string;
  /** `fast` acts at once. `slow` has AWS's delays, stale reads and rate limits, `SPEEDUP` times faster. Default `fast`. */
  profile?: Profile;
  /** Draws the switches, and seeds the delays. Default: none, and every switch at the profile's default. */
  seed?: number;
  /** These replace the profile's. Default none. */
  timings?: Partial<Timings>;
  /** These replace the profile's and the seed's. Default none. */
  switches?: Partial<Switches>;
  /** Short for `timings.bootMs`. */
  bootMs?: number;
  /** Short for `timings.shutdownMs`. */
  shutdownMs?: number;
}

export interface AwsCall {
  /** When it arrived, in ISO 8601. */
  time: string;
  service: ServiceName;
  action: string;
  /** In the shape of the SDK's input. */
  params: Record<string, unknown>;
  accessKeyId: string;
  /** AWS's error code, or null. A call whose reply was lost has succeeded. */
  error: string | null;
}

/**
 * - `throttle`, `server-error`, `denied`, `expired` (credentials): refused, with no effect.
 * - `contention`, `call-in-progress`: refused with Auto Scaling's `ResourceContention` or `IdempotentCallInProgress`.
 * - `lost-reply`: applied, and then the connection is destroyed.
 * - `stale-read`: an Auto Scaling or EC2 describe answers from the state of about a second before.
 */
export type AwsFaultKind =
  'throttle' | 'server-error' | 'lost-reply' | 'denied' | 'expired' | 'contention' | 'call-in-progress' | 'stale-read';

export type InstanceState = 'pending' | 'running' | 'stopping' | 'stopped' | 'shutting-down' | 'terminated';

export interface InstanceView {
  id: string;
  zone: string;
  image: string;
  instanceType: string;
  /** A loopback address, 127.x.y.z, that no other live instance has. */
  privateIp: string;
  privateDnsName: string;
  /** Decoded from base64; empty when there is none. */
  userData: string;
  tags: Record<string, string>;
  state: InstanceState;
  /** Undefined once it has been detached or has terminated. */
  group: string | undefined;
  lifecycleState: string | undefined;
  protectedFromScaleIn: boolean;
}

export interface GroupView {
  name: string;
  min: number;
  max: number;
  desired: number;
  zones: string[];
  suspendedProcesses: string[];
  tags: Record<string, string>;
  /** As DescribeAutoScalingGroups lists them: also those on their way in or out, but not the warm pool. */
  instances: InstanceView[];
  warmPool: InstanceView[];
  /** Its zones are uneven, and it is about to even them out. */
  willRebalance: boolean;
}

export interface TargetView {
  /** The name of the target group or classic load balancer. */
  balancer: string;
  kind: 'target-group' | 'classic';
  /** An instance id, or an address in an `ip` target group. */
  id: string;
  port: number | undefined;
  /** `draining` lasts for as long as a network load balancer goes on sending to it, even if the API shows it no more. */
  state: 'serving' | 'draining';
  health: 'initial' | 'healthy' | 'unhealthy';
}

/** What answers on an instance. One that is `terminating` fails its health check, but still serves requests. */
export type Backend = 'ready' | 'terminating' | 'down';

export interface WaitingHookView {
  group: string;
  hook: string;
  instanceId: string;
  transition: 'launch' | 'terminate';
  token: string;
  heartbeats: number;
}

export interface MessageView {
  id: string;
  body: string;
  receiveCount: number;
  inFlight: boolean;
  /** The receipt handle of its latest receive. */
  handle?: string;
}

export type StopCause =
  'group-termination' | 'ec2-terminate' | 'ec2-stop' | 'spot-reclaim' | 'crash' | 'warm-pool' | 'root-volume';

export interface Stopping {
  instance: InstanceView;
  cause: StopCause;
  /** Its targets that were still serving or draining. Empty when it had left all of its load balancers. */
  targets: TargetView[];
}

export interface AwsEvents {
  /** The machine has booted. An instance that passes through a warm pool boots more than once. */
  running: [instance: InstanceView];
  /** The machine goes down, at this very moment. It follows a `running` of the same instance. */
  stopping: [stopping: Stopping];
  terminated: [instance: InstanceView];
  /** A load balancer sends each of its targets a request every 50 ms. This one went to a target that was down. */
  'request-dropped': [request: { balancer: string; instanceId: string }];
  'hook-expired': [hook: WaitingHookView & { timeout: 'heartbeat' | 'global' }];
}

export type Undo = () => void;

/** What a test can see, without making a call. Every view is a copy. */
export interface AwsViews {
  /** Throws if there is no such group. */
  group(name: string): GroupView;
  hasGroup(name: string): boolean;
  groups(): GroupView[];
  /** Throws if there never was such an instance. */
  instance(id: string): InstanceView;
  /** Terminated ones too. */
  instances(): InstanceView[];
  /** The contents of the queue with this name or URL. */
  messages(queue: string): MessageView[];
  targets(): TargetView[];
  waitingHooks(): WaitingHookView[];
}

/** Events go through the EventBridge rules that match, and also straight to `queue` (a name or URL) if it is given. */
export interface Delivery {
  queue?: string;
}

/** Either way the event is sent again, as `closed`, and DescribeInstanceStatus marks it. The instances stay. */
export interface Maintenance {
  cancel(): void;
  complete(): void;
}

export interface Policy {
  Statement: Statement[];
}

export interface Statement {
  Effect: 'Allow' | 'Deny';
  Action: string | string[];
  Resource: string | string[];
  /** By operator, then by key. */
  Condition?: Record<string, Record<string, string | string[]>>;
}

/** What a test can make AWS do. */
export interface AwsControls {
  /** For the whole account, or only for the group or load balancer of this name. */
  setTimings(timings: Partial<Timings>, scope?: string): Undo;
  setSwitches(switches: Partial<Switches>, scope?: string): Undo;
  /** One draw of a delay, in milliseconds, for the parts of the sandbox that keep pace with AWS. */
  drawDelay(name: keyof Timings, scope?: string): number;
  /**
   * Reads of Auto Scaling and EC2 show the account as it was this many milliseconds ago, up to a minute. A function
   * decides for each call, and leaves it to the timings by returning undefined.
   */
  lagReads(ms: number | ((call: AwsCall) => number | undefined)): Undo;
  /** Turns on AWS's token buckets, refilled this many times faster than AWS refills them. */
  limitRates(speedup: number): Undo;
  /** The group's launches in these zones fail for lack of capacity, and are retried. Default: in every zone. */
  noCapacity(group: string, zones?: string | string[]): Undo;
  /** The group's own launches avoid this zone. */
  zonalShift(group: string, zone: string): Undo;
  /** The group's further launches land in this zone. */
  launchIn(group: string, zone: string): Undo;
  /** The group's further launches use the override of this instance type. Default: its first override. */
  launchType(group: string, instanceType: string): Undo;
  /** The group's instances are managed by a service, and EC2 leaves them out of lists and filters. */
  hideInstances(group: string): Undo;
  /** As an instance refresh does it to one instance. It comes back on the image that its group would launch now. */
  replaceRootVolume(instanceId: string): void;
  /** Says what answers on each running instance, for one load balancer or for all. Default: `ready`. */
  setBackends(stateOf: (instanceId: string) => Backend, balancer?: string): Undo;
  /** No load balancer uses the target group of this name any more, so its targets are `unused`. */
  removeLoadBalancer(targetGroup: string): void;
  /** The group's further launches take this long to boot. */
  bootTime(group: string, ms: number): Undo;
  /** EC2 gives this as the instance's time of launch. */
  backdate(instanceId: string, launched: Date): void;
  /** The machine dies without warning. Its group replaces it. */
  crash(instanceId: string): void;
  /** Denies the key all but what an IAM policy allows, or all but a list of actions such as `ec2:Describe*`. */
  policy(accessKeyId: string, allowed: Policy | readonly string[]): Undo;
  /** Sets a heartbeat timeout below AWS's minimum of 30 seconds. The global timeout is a hundred times as long. */
  shortenHook(group: string, hookName: string, seconds: number): void;
  /** Sends the warning, and reclaims the machine after `noticeMs` (default 120,000). */
  spotInterruption(instanceId: string, options?: Delivery & { noticeMs?: number }): void;
  /** A group with Capacity Rebalancing replaces the instance after this, and after a spot warning. */
  rebalanceRecommendation(instanceId: string, options?: Delivery): void;
  scheduledMaintenance(instanceIds: string[], startTime: Date, options?: Delivery): Maintenance;
  /** Sends a state-change event without changing the state. Real changes send theirs through the rules by themselves. */
  stateChange(instanceId: string, state: InstanceState, options?: Delivery): void;
}
