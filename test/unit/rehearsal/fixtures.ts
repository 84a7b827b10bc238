import { stringify } from 'yaml';
import { readSnapshot } from '../../../model/rehearsal/file';

// Objects as the API server returns them.

const READY = [{ type: 'Ready', status: 'True', lastTransitionTime: '2026-03-01T12:00:40Z' }];

export const node = (name = 'a', { labels = {}, spec = {}, cpu = '4' } = {}) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels: { 'eks.amazonaws.com/nodegroup': 'workers', 'kubernetes.io/hostname': name, ...labels } },
  spec: { providerID: `aws:///eu-west-1b/i-0${name}`, ...spec },
  status: { allocatable: { cpu, memory: '16Gi', pods: '58' }, conditions: READY },
});

export const containers = (more = {}) => [
  { name: 'main', image: 'web', resources: { requests: { cpu: '1' } }, ...more },
];

export const ownedBy = (kind: string, name: string, apiVersion = 'apps/v1') => ({
  ownerReferences: [{ apiVersion, kind, name, uid: 'u', controller: true }],
});

export const pod = (name = 'web-1-a', { metadata = {}, spec = {}, status = {} } = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: {
    ...{ name, namespace: 'shop', labels: { app: 'web' }, creationTimestamp: '2026-03-01T12:00:00Z' },
    ...ownedBy('ReplicaSet', 'web-1'),
    ...metadata,
  },
  spec: { nodeName: 'a', containers: containers(), ...spec },
  status: { phase: 'Running', conditions: READY, ...status },
});

export const replicaSet = ({ metadata = {}, spec = {}, replicas = 1 } = {}) => ({
  apiVersion: 'apps/v1',
  kind: 'ReplicaSet',
  metadata: { name: 'web-1', namespace: 'shop', ...metadata },
  spec: {
    replicas,
    selector: { matchLabels: { app: 'web' } },
    template: {
      metadata: { labels: { app: 'web' }, creationTimestamp: null },
      spec: { containers: containers(), ...spec },
    },
  },
});

export const budget = (spec = {}, status = {}) => ({
  apiVersion: 'policy/v1',
  kind: 'PodDisruptionBudget',
  metadata: { name: 'web', namespace: 'shop' },
  spec: { selector: { matchLabels: { app: 'web' } }, maxUnavailable: 1, ...spec },
  status: { disruptionsAllowed: 1, expectedPods: 3, desiredHealthy: 2, ...status },
});

export const printed = (...items: object[]) =>
  stringify({ apiVersion: 'v1', items, kind: 'List' }, { indentSeq: false, aliasDuplicateObjects: false });

export const snapshotOf = (...items: object[]) => readSnapshot(printed(...items), 'objects.yaml');
