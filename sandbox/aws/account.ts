import { EventEmitter } from 'node:events';
import type { LaunchConfiguration } from '@aws-sdk/client-auto-scaling';
import type { LoadBalancer } from '@aws-sdk/client-elastic-load-balancing-v2';
import { Random } from '../random';
import type { StoredLaunch } from './autoscaling/launch-actions';
import type { Group, Interference, LifecycleAction } from './autoscaling/state';
import type { ClassicBalancer, TargetGroup } from './balancers/balancer';
import type { Alarm } from './cloudwatch/alarm-actions';
import { Clock } from './clock';
import type { FreeAddress, Machine, Template, Volume } from './ec2/state';
import type { Rule } from './eventbridge/rule';
import { Overridable } from './overridable';
import type { Queue } from './sqs/queue';
import { drawSwitches, switchesOf } from './switches';
import type { Tags } from './tags';
import { timingsOf, type Timings } from './timings';
import type { AwsCall, AwsEvents, AwsOptions, Backend, Policy } from './types';

export interface Role {
  id: string;
  name: string;
  path: string;
  description: string | undefined;
  trustPolicy: string;
  created: Date;
  tags: Tags;
  attachedPolicies: Set<string>;
  inlinePolicies: Map<string, string>;
}

export interface Parameter {
  type: string;
  dataType: string;
  /** Oldest first: version N is at index N - 1. */
  versions: { value: string; written: Date }[];
}

/** Everything in one account and region. */
export type Account = ReturnType<typeof createAccount>;

export interface Caller {
  accessKeyId: string;
  /** Aborted when the client has gone away. */
  signal?: AbortSignal;
}

/** A service's actions by name. Each takes the SDK's input and returns the SDK's output, or nothing. */
export type Actions = Record<string, (account: Account, input: never, caller: Caller) => unknown>;

export function createAccount(endpoint: string, options: AwsOptions) {
  const { region = 'us-east-1', profile = 'fast', seed, bootMs, shutdownMs } = options;
  const timings = new Overridable(timingsOf(profile));
  timings.override({ bootMs, shutdownMs, ...options.timings });
  const switches = new Overridable(seed === undefined ? switchesOf(profile) : drawSwitches(seed));
  switches.override(options.switches ?? {});
  return {
    endpoint,
    region,
    zones: options.zones ?? ['a', 'b', 'c'].map((letter) => region + letter),
    timings,
    switches,
    random: new Random(seed ?? 1, 'delays'),
    clock: new Clock(),
    events: new EventEmitter<AwsEvents>(),

    // Plain data, which stale reads copy.
    groups: new Map<string, Group>(),
    machines: new Map<string, Machine>(),
    templates: new Map<string, Template>(),
    volumes: new Map<string, Volume>(),

    launchConfigurations: new Map<string, LaunchConfiguration>(),
    /** By client token. */
    launches: new Map<string, StoredLaunch>(),
    deregisteredImages: new Set<string>(),
    /** By token. */
    lifecycleActions: new Map<string, LifecycleAction>(),
    /** By ARN. */
    targetGroups: new Map<string, TargetGroup>(),
    loadBalancers: new Map<string, LoadBalancer>(),
    classicBalancers: new Map<string, ClassicBalancer>(),
    /** What answers on a running instance, by load balancer. */
    backends: new Overridable<{ stateOf: (instanceId: string) => Backend }>({ stateOf: () => 'ready' }),
    accountSettings: new Map([['launchBeforeTerminate', 'disabled']]),
    /** Of terminated instances, oldest first. */
    freeAddresses: [] as FreeAddress[],
    queues: new Map<string, Queue>(),
    rules: new Map<string, Rule>(),
    roles: new Map<string, Role>(),
    alarms: new Map<string, Alarm>(),
    parameters: new Map<string, Parameter>(),

    /** By group name, so that a test can set it before the group exists. */
    interference: new Map<string, Interference>(),
    /** The policy of each restricted access key. */
    policies: new Map<string, Policy>(),
  };
}

/** Draws the milliseconds of one delay, for the group or load balancer of this name. */
export function delayOf(account: Account, name: keyof Timings, scope?: string): number {
  const delay = account.timings.get(name, scope);
  return typeof delay === 'number' ? delay : account.random.between(...delay);
}

/** The group that a call names, itself or by an instance. Of several, the first. */
export function groupNameOf(account: Account, { params }: AwsCall): string | undefined {
  const { AutoScalingGroupName, AutoScalingGroupNames, InstanceId, InstanceIds, Resources, Filters } =
    params as Partial<
      Record<'AutoScalingGroupName' | 'InstanceId', string> &
        Record<'AutoScalingGroupNames' | 'InstanceIds' | 'Resources', string[]> & { Filters: { Values?: string[] }[] }
    >;
  const id = InstanceId ?? (InstanceIds ?? Resources ?? Filters?.[0]?.Values)?.[0];
  return AutoScalingGroupName ?? AutoScalingGroupNames?.[0] ?? account.machines.get(id ?? '')?.lastGroup;
}
