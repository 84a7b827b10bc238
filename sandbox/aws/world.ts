import { EventEmitter } from 'node:events';
import type { LaunchConfiguration } from '@aws-sdk/client-auto-scaling';
import type { Group, Interference, LifecycleAction } from './autoscaling/state';
import type { ClassicBalancer, TargetGroup } from './balancers/balancer';
import { Clock } from './clock';
import type { Machine, Template, Volume } from './ec2/state';
import type { Rule } from './eventbridge/rule';
import type { Queue } from './sqs/queue';
import type { Tags } from './tags';
import type { AwsEvents, AwsOptions, Policy } from './types';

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
export type World = ReturnType<typeof createWorld>;

export interface Caller {
  accessKeyId: string;
  /** Aborted when the client has gone away. */
  signal?: AbortSignal;
}

/** A service's actions by name. Each takes the SDK's input and returns the SDK's output, or nothing. */
export type Actions = Record<string, (world: World, input: never, caller: Caller) => unknown>;

export function createWorld(endpoint: string, { region = 'us-east-1', bootMs = 100, shutdownMs = 100 }: AwsOptions) {
  return {
    endpoint,
    region,
    zones: ['a', 'b', 'c'].map((letter) => region + letter),
    bootMs,
    shutdownMs,
    clock: new Clock(),
    events: new EventEmitter<AwsEvents>(),

    // Plain data, which stale reads copy.
    groups: new Map<string, Group>(),
    machines: new Map<string, Machine>(),
    templates: new Map<string, Template>(),
    volumes: new Map<string, Volume>(),

    launchConfigurations: new Map<string, LaunchConfiguration>(),
    deregisteredImages: new Set<string>(),
    /** By token. */
    lifecycleActions: new Map<string, LifecycleAction>(),
    /** By ARN. */
    targetGroups: new Map<string, TargetGroup>(),
    classicBalancers: new Map<string, ClassicBalancer>(),
    queues: new Map<string, Queue>(),
    rules: new Map<string, Rule>(),
    roles: new Map<string, Role>(),
    parameters: new Map<string, Parameter>(),

    /** By group name, so that a test can set it before the group exists. */
    interference: new Map<string, Interference>(),
    /** The policy of each restricted access key. */
    policies: new Map<string, Policy>(),
  };
}
