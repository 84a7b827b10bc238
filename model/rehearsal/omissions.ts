import { some } from '../runtime/text';

/** What a rehearsal cannot model, and what it does instead. Each completes the names of what it concerns. */
const WORDS = {
  // Of the cluster.
  webhooks: 'admission webhooks are not called, so they refuse no eviction. New pods are like those that run now',
  operators: 'the operator does not run. A stand-in makes each evicted pod again at once, and changes no budget',
  autoscalers: 'no autoscaler adds a node for a Pending pod, or removes one',
  schedulers: 'the default scheduler places the pods that ask for another',
  devices: 'devices that pods claim through dynamic resource allocation count for nothing',
  'timed-protection': 'a do-not-disrupt annotation with a duration is taken to have run out',
  'unknown-volumes': 'no PersistentVolume is known for the claim, so it can follow its pod to any node',
  unready: 'pods that are not Ready stay so, and so do the successors in a workload that has no Ready pod',
  'not-read': 'these were not among the objects, or may not be listed, so the rehearsal does without them',
  'budgets-differ': 'the budget allows another number of disruptions in the copy than it did in the cluster',
  // Of its groups.
  'groups-from-labels':
    'AWS was not read. Each group is the nodes with one label value, and all of them count as stale',
  'drift-unknown': 'the launch template could not be read, so every node counts as stale',
  'mixed-sizes': 'its nodes differ in size, and every new one is like the smallest',
  'empty-groups': "it has no node to go by, so new ones are like the cluster's smallest, with the autoscaler's tags",
  unjoined: 'the instance is not a Node. A real cycle would wait for it to join, or fail',
  balancers: 'its load balancers are left out, and so are the waits for them',
  'other-cycle': 'a cycle is under way there. The copy has its cordons and its extra nodes, but does not run it',
  // Of the request.
  checks: 'HTTP checks and triggers are not sent, and are taken to pass',
  gates: 'the gate is not read, and is taken to pass',
  waits: 'it is not waited for',
  jobs: 'the Job is awaited, and is taken to end before the timeout',
  etcd: "etcd's health is not read",
} as const;

export type OmissionKind = keyof typeof WORDS;
export const OMISSION_KINDS = Object.keys(WORDS) as [OmissionKind, ...OmissionKind[]];

export interface Omission {
  kind: OmissionKind;
  names: string[];
}

/** Nothing if there are no names. */
export const omitted = (kind: OmissionKind, names: Iterable<string>): Omission[] => {
  const sorted = [...new Set(names)].sort();
  return sorted.length > 0 ? [{ kind, names: sorted }] : [];
};

export const describeOmission = ({ kind, names }: Omission) => `${some(names)}: ${WORDS[kind]}`;
