// Run by `npm run check:image`. It needs buildah and root. `BASE` names a base image other than the Dockerfile's.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { freePort, LOOPBACK } from '../../../sandbox/processes/ports';
import { CHART, renderChart } from '../../support/permissions';
import { useRig } from '../../support/rig';
import { hookStage } from '../intake/stage';

const NAME = `noderoll-check-${process.pid}`;
const STORAGE = ['--storage-driver', 'vfs'];
const ISOLATION = ['--isolation', 'chroot'];

const buildah = async (...args) =>
  (await promisify(execFile)('buildah', [...STORAGE, ...args], { maxBuffer: 2 ** 26 })).stdout;

beforeAll(async () => {
  const base = process.env.BASE ? ['--build-arg', `BASE=${process.env.BASE}`] : [];
  await buildah('build', ...ISOLATION, ...base, '--tag', NAME, join(CHART, '..'));
  await buildah('from', '--name', NAME, NAME);
}, 1_200_000);

const rig = useRig();
let worker;

afterAll(async () => {
  worker?.signal('SIGKILL');
  await buildah('rm', NAME);
  await buildah('rmi', NAME);
});

/** The arguments that mount these files at `path`, read-only. */
function mount(path, files = {}) {
  const folder = join(rig.sandbox.dir, 'mounts', path);
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return ['--volume', `${folder}:${path}:ro`];
}

/** buildah starts the container's process through some of its own. */
function innermost(pid) {
  const read = (thread) => readFileSync(`/proc/${pid}/task/${thread}/children`, 'utf8').trim();
  const child = readdirSync(`/proc/${pid}/task`).map(read).find(Boolean);
  return child ? innermost(Number(child)) : pid;
}

/** Does what a kubelet would for the chart's pod, but on the machine's own network. */
async function runPod(values) {
  const manifests = await renderChart(values);
  const { securityContext, containers } = manifests.find(({ kind }) => kind === 'Deployment').spec.template.spec;
  const [container] = containers;
  const { config } = JSON.parse(await buildah('inspect', '--type', 'image', NAME)).OCIv1;
  const [{ cluster }] = parse(readFileSync(rig.sandbox.env.KUBECONFIG, 'utf8')).clusters;
  const { hostname, port } = new URL(cluster.server);
  const service = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  const env = [...container.env.map(({ name, value }) => [name, value]), ...Object.entries(service)];
  const account = { token: rig.identity.token, 'ca.crt': Buffer.from(cluster['certificate-authority-data'], 'base64') };
  const args = [
    ['--user', `${securityContext.runAsUser}:${securityContext.runAsGroup}`],
    env.flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    mount(container.volumeMounts[0].mountPath, manifests.find(({ kind }) => kind === 'ConfigMap').data),
    // buildah would follow the link /var/run out of the image.
    mount('/run/secrets/kubernetes.io/serviceaccount', account),
    // The pod's root file system is read-only, and these are all that its user could write to.
    ['/tmp', '/var/tmp'].flatMap((path) => mount(path)),
    [NAME, '--', ...config.Entrypoint, ...container.args],
  ];
  const child = spawn('buildah', [...STORAGE, 'run', ...ISOLATION, ...args.flat()], {
    env: { PATH: process.env.PATH },
  });
  const lines = [];
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => lines.push(String(chunk)));
  const pid = () => innermost(child.pid);
  return {
    container,
    imageUser: config.User,
    log: () => lines.join(''),
    pid,
    isAlive: () => child.exitCode === null,
    exited: once(child, 'close').then(() => child.exitCode),
    signal: (signal) => child.exitCode === null && process.kill(pid(), signal),
  };
}

test("the image's worker, as the chart starts it, serves a cycle and a hook, and stops when told to", async () => {
  const { aws, env, temporal, until } = rig.sandbox;
  await rig.worker.kill();
  aws.policy('image', rig.identity.policy);
  const port = await freePort();
  const forAws = Object.entries({ ...env, AWS_ACCESS_KEY_ID: 'image' }).filter(([name]) => name.startsWith('AWS_'));
  worker = await runPod({
    temporal: { address: temporal.address },
    metrics: { port },
    settings: { queueUrl: [env.NODEROLL_QUEUE_URL], metricsAddress: LOOPBACK },
    env: forAws.map(([name, value]) => ({ name, value })),
  });
  const answers = async ({ httpGet }) => (await fetch(`http://${LOOPBACK}:${port}${httpGet.path}`)).ok;
  await until('the pod is ready, or has ended', () => !worker.isAlive() || answers(worker.container.readinessProbe));
  expect(worker.log()).toContain('Worker ready');
  expect(await answers(worker.container.livenessProbe)).toBe(true);
  expect(worker.imageUser).toBe('1000:1000');
  expect(readFileSync(`/proc/${worker.pid()}/status`, 'utf8')).toMatch(/^Uid:\s+1000\s/m);

  const stage = await hookStage(rig, 'image', { nodes: 3 });
  await stage.addApp('web', { replicas: 4 });
  const audit = await stage.audit();
  expect(await stage.cycle()).toMatchObject({ phase: 'Successful', notes: [] });
  const node = { instanceId: stage.newcomers()[0].id };
  await stage.fire(node);
  expect(await stage.retired(node)).toMatchObject({ phase: 'Successful' });
  expect(stage.completions()).toEqual(Array(4).fill('noderoll-terminate CONTINUE'));
  await audit.assert({ desired: { image: 2 } });

  worker.signal('SIGTERM');
  expect(await worker.exited).toBe(0);
  expect(worker.log()).not.toMatch(/"level":"(error|fatal)"/);
});
