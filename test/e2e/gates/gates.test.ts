import { CRASHING_IMAGE } from '../../../sandbox';
import { startMonitoring } from '../../support/monitoring';
import { useRig } from '../../support/rig';
import { endpointsOf, noderoll, SERVES_METRICS } from '../operations/support';

const settings = { ...SERVES_METRICS, NODEROLL_ALERTMANAGER_WARM_UP: '1ms' };
const zones = ['us-east-1a'];
let monitoring;

beforeAll(async () => {
  monitoring = await startMonitoring();
  const { prometheus, alertmanager } = monitoring;
  Object.assign(settings, { NODEROLL_PROMETHEUS_URL: prometheus.url, NODEROLL_ALERTMANAGER_URL: alertmanager.url });
}, 600_000);
afterAll(() => monitoring?.close());

const rig = useRig(settings);

async function setAlarm(AlarmName, StateValue) {
  await rig.sandbox.aws.call('cloudwatch', 'PutMetricAlarm', { AlarmName });
  await rig.sandbox.aws.call('cloudwatch', 'SetAlarmState', { AlarmName, StateValue });
}

test.concurrent(
  'a new node with more errors than the old ones pauses the cycle, until somebody overrides the gate',
  async () => {
    const stage = await rig.stage('compared', { zones });
    await Promise.all([stage.addApp('web'), setAlarm('compared', 'OK')]);
    const audit = await stage.audit();
    for (const { name } of stage.nodes) monitoring.series.set(`errors{node="${name}"}`, 0.01);
    const query = 'avg(errors{node=~"{{ .NewNodes }}"}) / avg(errors{node=~"{{ .OldNodes }}"})';
    const id = await stage.start({
      steps: [{ nodes: 1 }],
      gateInterval: '1s',
      gates: [
        { name: 'errors', prometheus: { query, max: 2 } },
        { name: 'pages', alertmanager: { match: ['group="compared"'] } },
        { name: 'latency', cloudWatch: { alarms: ['compared'] } },
      ],
    });

    const blind = await stage.statusWhen(id, ({ message }) => message.includes('Gate errors cannot tell'));
    expect(blind.progress.done).toBe(1);
    monitoring.series.set(`errors{node="${rig.sandbox.aws.instance(stage.newcomers()[0].id).privateDnsName}"}`, 0.05);
    await stage.statusWhen(id, ({ paused }) => paused);
    expect(stage.cordons()).toHaveLength(1);

    const { stdout } = await noderoll(rig, ['status', id]);
    expect(stdout).toContain('Gate errors fails: 5 is above the maximum of 2');
    expect(stdout).toContain('Gate latency passes: compared OK');
    expect(stdout).toContain(`noderoll override ${id} errors --reason WHY`);
    const { samplesWhen } = await endpointsOf(rig, rig.worker);
    await samplesWhen((all) => all[`noderoll_gate{cycle="${id}",gate="errors",verdict="fail"}`] === 1);

    expect(await noderoll(rig, ['override', id, 'errors', '--reason', 'a load test'])).toMatchObject({ code: 0 });
    expect(await stage.result(id)).toMatchObject({ phase: 'Successful' });
    await audit.assert();
  },
);

test.concurrent('a plan shows each reading, and a cycle whose gate fails is refused', async () => {
  const stage = await rig.stage('refused', { nodes: 1, zones });
  await monitoring.fire({ alertname: 'CheckoutDown', group: 'refused' });
  const flags = [
    ...['--steps', '1:10m:approve', '--gate', '{name: pages, alertmanager: {match: [group=refused]}}'],
    ...['--gate', '{name: latency, cloudWatch: {alarms: [misspelt]}}'],
  ];
  const { code, stdout } = await noderoll(rig, ['plan', 'refused', ...flags]);
  expect(code).not.toBe(0);
  expect(stdout).toContain('Step 1: 1 node in all, then a soak of 10m, then approval');
  expect(stdout).toContain('Blocker: Gate pages fails: 1 alert firing: CheckoutDown');
  expect(stdout).toMatch(/Blocker: Gate latency cannot tell: .* no alarm named misspelt/);

  const gates = [{ name: 'pages', alertmanager: { match: ['group=refused'] } }];
  expect(await stage.cycle({ gates })).toMatchObject({ phase: 'Failed', gateFailure: { action: 'Refuse' } });
  const elsewhere = [{ name: 'errors', prometheus: { query: 'up', min: 1, source: 'mimir' } }];
  await expect(stage.start({ gates: elsewhere })).rejects.toThrow(/no prometheus source named mimir/);
  expect([stage.newcomers(), stage.awsCalls('SuspendProcesses')]).toEqual([[], []]);
});

test.concurrent('with no set-up, a canary stops an image that crashes its pods', async () => {
  const stage = await rig.stage('crashing', { zones });
  for (const [at, { name }] of stage.nodes.entries())
    await stage.addApp(`web-${at}`, { replicas: 1, on: name, budget: null });
  await rig.sandbox.publishImage('crashing', CRASHING_IMAGE);
  const audit = await stage.audit();

  const status = await stage.cycle({ canary: 1, soak: '1h', gateInterval: '1s', onGateFailure: 'Abort' });
  expect(status).toMatchObject({ phase: 'Failed', gateFailure: { gate: 'new-nodes' } });
  expect(status.message).toMatch(/pods of ReplicaSet crashing\/web-.* crash \(1 of 1 on new nodes.*CrashLoopBackOff/);
  expect(stage.cordons()).toHaveLength(1);
  await audit.assert({ podsCrash: true });
});
