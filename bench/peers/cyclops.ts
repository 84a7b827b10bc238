import type { Sandbox } from '../../sandbox';
import { WIDTH } from '../cycle';

const GROUP = 'atlassian.com';
const KINDS = [
  { kind: 'CycleNodeRequest', plural: 'cyclenoderequests', scope: 'Namespaced' },
  { kind: 'CycleNodeStatus', plural: 'cyclenodestatuses', scope: 'Namespaced' },
  { kind: 'NodeGroup', plural: 'nodegroups', scope: 'Cluster' },
];
const API = `/apis/${GROUP}/v1`;
const REQUESTS = `${API}/namespaces/kube-system/cyclenoderequests`;

/** Definitions of Cyclops' kinds that take any field. */
export async function addCyclopsDefinitions({ kube, until }: Sandbox): Promise<void> {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  for (const { scope, ...names } of KINDS) {
    await kube.apply({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${names.plural}.${GROUP}` },
      spec: { group: GROUP, scope, names, versions: [{ name: 'v1', served: true, storage: true, schema }] },
    });
    await until(`${names.kind} is served`, () => kube.get(`${API}/${names.plural}`).catch(() => undefined));
  }
}

export async function runCyclopsRequest({ kube, until }: Sandbox): Promise<void> {
  await kube.create(REQUESTS, {
    apiVersion: `${GROUP}/v1`,
    kind: 'CycleNodeRequest',
    metadata: { name: 'bench' },
    spec: {
      nodeGroupName: 'workers',
      selector: { matchLabels: { role: 'workers' } },
      cycleSettings: { method: 'Drain', concurrency: WIDTH },
    },
  });
  const readEnd = async () => {
    const { status } = await kube.get<{ status?: { phase: string; message: string } }>(`${REQUESTS}/bench`);
    return status && /^(Successful|Failed)$/.test(status.phase) ? status : undefined;
  };
  const { phase, message } = await until('the request has ended', readEnd, { timeoutMs: 1_800_000, intervalMs: 200 });
  if (phase === 'Failed') throw new Error(`The request failed: ${message}`);
}
