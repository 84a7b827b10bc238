import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parseAllDocuments } from 'yaml';
import { findPrograms } from '../../sandbox/programs';

export const CHART = join(__dirname, '..', '..', 'deploy');
/** The roles and the IAM policy that the release shipped, laid out as in deploy/. */
export const RELEASED_CHART = join(__dirname, '..', 'fixtures', 'released', 'deploy');
const RELEASE = 'noderoll-rig';
const NAMESPACE = 'noderoll-system';
const REQUIRED = { cluster: 'sandbox', image: { repository: 'noderoll' }, temporal: { address: 'temporal:7233' } };

let programs;

/** Runs helm on the chart. Without a kubeconfig it has no cluster. */
export async function helm(args, values = {}, kubeconfig = '/dev/null', chart = CHART) {
  const { helm: program } = await (programs ??= findPrograms(['helm']));
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, KUBECONFIG: kubeconfig };
  const running = promisify(execFile)(program, [...args, chart, '--values', '-'], { env });
  running.child.stdin.end(JSON.stringify({ ...REQUIRED, ...values }));
  return (await running).stdout;
}

export const renderChart = (values = {}, ...flags) => render(CHART, values, flags);

async function render(chart, values, flags) {
  const text = await helm(['template', RELEASE, '--namespace', NAMESPACE, ...flags], values, undefined, chart);
  return parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
}

/** Applies the chart's service account and roles, and returns a token of that account. */
export async function grantRbac({ kube }, values, chart = CHART) {
  await kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
  for (const manifest of await render(chart, values, ['--show-only', 'templates/rbac.yaml']))
    await kube.apply(manifest);
  const path = `/api/v1/namespaces/${NAMESPACE}/serviceaccounts/${RELEASE}/token`;
  return (await kube.create(path, { spec: {} })).status.token;
}

/** A policy of deploy/iam, filled in as docs/install.md does it. */
export function shippedPolicy(name, { cluster, queue }, chart = CHART) {
  const text = readFileSync(join(chart, 'iam', `${name}.json`), 'utf8');
  return JSON.parse(text.replaceAll('CLUSTER_NAME', cluster).replaceAll('QUEUE_NAME', queue));
}

/** What docs/security.md prescribes for a group without the cluster's tag. */
export function allowGroup(policy, group) {
  const { Effect, Action, Resource } = policy.Statement.find(({ Sid }) => Sid === 'ChangeTheClustersGroups');
  policy.Statement.push({ Effect, Action, Resource: Resource.replace(/\*$/, group) });
}
