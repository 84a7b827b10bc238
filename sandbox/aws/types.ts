export type ServiceName = 'autoscaling' | 'ec2' | 'sqs' | 'elb' | 'elbv2' | 'iam' | 'sts' | 'events' | 'ssm';

export interface AwsOptions {
  /** Default `us-east-1`. It has three zones: a, b and c. */
  region?: string;
  /** A file to which each call is appended as a line of JSON. Default none. */
  callLog?: string;
  /** From launch until the instance is running. Default 100. */
  bootMs?: number;
  /** From the machine going down until it is terminated or stopped. Default 100. */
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
 * - `throttle`, `server-error`, `denied`: refused, with no effect.
 * - `lost-reply`: applied, and then the connection is destroyed.
 * - `stale-read`: an Auto Scaling or EC2 describe answers from the state of about a second before.
 */
export type AwsFaultKind = 'throttle' | 'server-error' | 'lost-reply' | 'denied' | 'stale-read';

export type InstanceState = 'pending' | 'running' | 'stopping' | 'stopped' | 'shutting-down' | 'terminated';

export interface InstanceView {
  id: string;
  zone: string;
  image: string;
  instanceType: string;
  /** A loopback address, 127.x.y.z, that no other instance has. */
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
  state: 'serving' | 'draining';
}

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

export type StopCause = 'group-termination' | 'ec2-terminate' | 'spot-reclaim' | 'crash' | 'warm-pool';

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
  'hook-expired': [hook: WaitingHookView & { timeout: 'heartbeat' | 'global' }];
}

export type Undo = () => void;

/** What a test can see, without making a call. Every view is a copy. */
export interface AwsViews {
  /** Throws if there is no such group. */
  group(name: string): GroupView;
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
  /** The group's launches fail for lack of capacity, and are retried. */
  noCapacity(group: string): Undo;
  /** The group's further launches land in this zone. */
  launchIn(group: string, zone: string): Undo;
  /** The group's further launches take this long to boot. */
  bootTime(group: string, ms: number): Undo;
  /** The machine dies without warning. Its group replaces it. */
  crash(instanceId: string): void;
  /** Denies the key all but what an IAM policy allows, or all but a list of actions such as `ec2:Describe*`. */
  policy(accessKeyId: string, allowed: Policy | readonly string[]): Undo;
  /** Sets a heartbeat timeout below AWS's minimum of 30 seconds. The global timeout is a hundred times as long. */
  shortenHook(group: string, hookName: string, seconds: number): void;
  /** Sends the warning, and reclaims the machine after `noticeMs` (default 120,000). */
  spotInterruption(instanceId: string, options?: Delivery & { noticeMs?: number }): void;
  rebalanceRecommendation(instanceId: string, options?: Delivery): void;
  scheduledMaintenance(instanceIds: string[], startTime: Date, options?: Delivery): void;
  /** Sends a state-change event without changing the state. Real changes send theirs through the rules by themselves. */
  stateChange(instanceId: string, state: InstanceState, options?: Delivery): void;
}
