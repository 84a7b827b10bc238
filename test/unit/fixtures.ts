import { DEFAULT_DRAIN } from '../../model/cycle/request';

export const NOW = 1_000_000;
export const ANYWHERE = { nodeSelector: {}, terms: [], tolerations: [] };

export const pod = (name, fields = {}) => ({
  ...{ namespace: 'shop', name, uid: name, nodeName: 'old', labels: { app: 'web' }, phase: 'Running', ready: true },
  ...{ static: false, critical: false, graceMs: 30_000, placement: ANYWHERE, claims: [], localData: false },
  requests: { cpu: 1, memory: 1, pods: 1 },
  ...fields,
});

export const budget = (fields = {}) => ({
  ...{ namespace: 'shop', name: 'web', version: '1', selector: { matchLabels: { app: 'web' } } },
  ...{ allowed: 1, healthy: 5, needed: 4, expected: 5 },
  ...fields,
});

export const node = (fields = {}) => ({
  ...{ name: 'old', uid: 'n', version: '1', createdAt: 0, ready: true, unreachable: false, unschedulable: false },
  ...{ labels: {}, annotations: {}, finalizers: [], taints: [], allocatable: { cpu: 2, memory: 10, pods: 10 } },
  ...fields,
});

export const rules = ({ policy = {}, ...fields } = {}) => ({
  policy: { ...DEFAULT_DRAIN, ...policy },
  tolerant: [],
  ...fields,
});
