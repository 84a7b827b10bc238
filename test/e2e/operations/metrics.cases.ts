import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findPrograms } from '../../../sandbox';
import { endpointsOf, noderoll, stageApart } from './support';

const RULES = join(__dirname, '../../../deploy/alerts.yaml');
const read = (path) => readFileSync(join(__dirname, '../../..', path), 'utf8');

export function metricsCases(rig) {
  test.concurrent('tells how long a hook has left, and which budget blocks its node', async () => {
    const stage = await rig.stage('hooked', { nodes: 1 });
    const [node] = stage.nodes;
    await rig.sandbox.addHook(stage.name, { queueUrl: rig.sandbox.env.NODEROLL_QUEUE_URL });
    const unblock = await stage.block(node);
    const audit = await stage.audit();
    const { samplesWhen } = await endpointsOf(rig, rig.main);

    await stage.scaleIn(node.instanceId, false);
    const samples = await samplesWhen((all) => all[`noderoll_node_blocked{node="${node.name}",budget="hooked/held"}`]);
    expect(samples[`noderoll_hook_seconds_left{node="${node.name}"}`]).toBeGreaterThan(3400);
    expect(samples.lifecycle_manager_draining_instances_count).toBeGreaterThan(0);

    await unblock();
    await stage.result(`node/sandbox/${node.instanceId}`);
    const after = await samplesWhen((all) => !(`noderoll_hook_seconds_left{node="${node.name}"}` in all));
    expect(after.lifecycle_manager_successful_events_total).toBe(1);
    expect(after['noderoll_aws_calls_total{action="autoscaling:CompleteLifecycleAction",result="ok"}']).toBe(1);
    expect(after['noderoll_evictions_total{result="evicted"}']).toBeGreaterThan(0);
    expect(Object.keys(after)).toContainEqual(expect.stringMatching(/^temporal_workflow_completed{.*retireNode/));
    expect(rig.main.lines.map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({ node: node.name, instance: node.instanceId, phase: 'Draining' }),
    );
    await audit.assert({ capacityDip: { hooked: 1 } });
  });

  test.concurrent('the alert rules and the manual name the metrics that a worker serves', async () => {
    const { get } = await endpointsOf(rig, rig.main);
    const named = (text) => new Set(text.match(/\b(noderoll|cyclops|lifecycle_manager)_[a-z_]*[a-z]\b/g));
    const served = named((await get('/metrics')).text.match(/^# TYPE .*/gm).join());

    expect(named(read('deploy/alerts.yaml')).size).toBeGreaterThan(5);
    expect([...served]).toEqual(expect.arrayContaining([...named(read('deploy/alerts.yaml'))]));
    expect(named(read('docs/monitoring.md'))).toEqual(served);
    for (const [, alert] of read('deploy/alerts.yaml').matchAll(/alert: (\w+)/g)) {
      expect(read('docs/runbook.md')).toContain(alert);
    }
  });

  test.concurrent('Prometheus loads the alert rules, as it does not load bad ones', async () => {
    const { prometheus } = await findPrograms(['prometheus']);
    const loads = async (name, rules) => {
      const [file, config] = ['rules', 'config'].map((kind) => join(rig.sandbox.dir, `${name}-${kind}.yaml`));
      writeFileSync(file, rules);
      writeFileSync(config, JSON.stringify({ rule_files: [file] }));
      const flags = [`--config.file=${config}`, `--storage.tsdb.path=${file}.data`, '--web.listen-address=127.0.0.1:0'];
      const child = spawn(prometheus, flags);
      let log = '';
      child.stderr.on('data', (data) => (log += data).includes('Server is ready') && child.kill());
      await once(child, 'close');
      return log.includes('Server is ready');
    };
    const rules = readFileSync(RULES, 'utf8');
    expect([await loads('good', rules), await loads('bad', rules.replace('max without', 'max sans'))]).toEqual([
      true,
      false,
    ]);
  });

  test.concurrent('a worker whose kubeconfig shares no node with its groups does nothing until it does', async () => {
    const stage = await stageApart(rig, 'elsewhere', { nodes: 1, joins: false });
    const [{ id }] = rig.sandbox.aws.group(stage.name).instances;
    const env = { NODEROLL_CLUSTER: stage.name, NODEROLL_QUEUE_URL: await rig.sandbox.addQueue(stage.name) };
    // A worker whose first look is not answered in time starts without knowing, which is the next test.
    const worker = rig.spawnWorker({ ...env, NODEROLL_SETTLE: '2m' });
    const { get } = await endpointsOf(rig, worker);
    const calls = () => rig.sandbox.aws.calls.filter(({ accessKeyId }) => accessKeyId === worker.name);

    await stage.until('it has looked three times', () => calls().length >= 3);
    expect(new Set(calls().map(({ action }) => action))).toEqual(new Set(['DescribeAutoScalingGroups']));
    expect(await get('/healthz')).toMatchObject({ status: 200 });
    expect(await get('/readyz')).toEqual({ status: 503, text: expect.stringMatching(/none in common.*kubeconfig/) });
    expect(worker.logged('Worker ready')).toBe(false);

    await rig.sandbox.kube.create('/api/v1/nodes', {
      metadata: { name: 'elsewhere' },
      spec: { providerID: `aws:///us-east-1a/${id}`, unschedulable: true },
    });
    await worker.ready();
    expect(await get('/readyz')).toMatchObject({ status: 200 });
    expect(await worker.kill('SIGTERM')).toBe(0);
  });

  test.concurrent('a worker that could not tell at its start stops once it finds the kubeconfig wrong', async () => {
    const stage = await stageApart(rig, 'belated', { nodes: 1, joins: false });
    const worker = rig.spawnWorker({ NODEROLL_CLUSTER: stage.name, NODEROLL_QUEUE_URL: '' });
    const outage = rig.sandbox.proxy.faults.inject('server-error', ({ client }) => client === worker.name);
    await worker.ready();

    outage.remove();

    await stage.until('it gives up', () => worker.logged('error: The groups of cluster belated'));
    expect(await worker.kill(0)).toBe(2);
  });

  test.concurrent('a worker whose metrics port is taken says so, and does not start', async () => {
    const port = new URL(rig.sandbox.env.AWS_ENDPOINT_URL).port;
    const result = await noderoll(rig, ['worker', '--metrics-port', port, '--metrics-address', '127.0.0.1']);
    expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/EADDRINUSE.*--metrics-port/) });
  });
}
