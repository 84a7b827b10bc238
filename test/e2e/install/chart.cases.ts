import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { isReady } from '../../../sandbox';
import { readConfig } from '../../../worker/config';
import { CHART, helm, renderChart } from '../../support/permissions';

const ROLE = { 'eks.amazonaws.com/role-arn': 'arn:aws:iam::123456789012:role/noderoll' };

export function chartCases(rig) {
  test('the chart installs into a restricted namespace, spreads its pods, and stays up through a cycle', async () => {
    const { kube, env, dir } = rig.sandbox;
    const stage = await rig.stage('chart', { nodes: 2 });
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await kube.patch('/api/v1/namespaces/chart', { metadata: { labels } });
    const values = {
      nodeSelector: { role: 'chart' },
      serviceAccount: { annotations: ROLE },
      settings: { queueName: ['a', 'b'], historyLimit: 2_000_000, pollInterval: '3s', serveCyclops: false },
      temporal: { address: 'temporal:7233', apiKeySecret: 'key', tls: { caSecret: 'ca', clientSecret: 'client' } },
    };

    await helm(['install', 'noderoll', '--namespace', 'chart'], values, env.KUBECONFIG);
    await stage.until('both pods are Ready', () => stage.pods().filter(isReady).length === 2);

    const pods = stage.pods();
    expect(new Set(pods.map(({ spec }) => spec.nodeName)).size).toBe(2);
    expect(pods[0].metadata.labels['app.kubernetes.io/name']).toBe('noderoll');
    expect((await kube.get('/api/v1/namespaces/chart/serviceaccounts/noderoll')).metadata.annotations).toMatchObject(
      ROLE,
    );
    expect(await kube.list('/apis/noderoll.dev/v1/cyclenoderequests')).toEqual([]);

    const { data } = await kube.get('/api/v1/namespaces/chart/configmaps/noderoll');
    // The files that the pod mounts are not here to be read.
    const given = pods[0].spec.containers[0].env.filter(({ name }) => !name.endsWith('_PATH'));
    const variables = Object.fromEntries(given.map(({ name, value }) => [name, value]));
    const config = join(dir, 'settings.yaml');
    writeFileSync(config, data['settings.yaml']);
    expect(readConfig({ config }, variables)).toMatchObject({
      ...{ cluster: 'sandbox', queueName: ['a', 'b'], historyLimit: 2_000_000, pollIntervalMs: 3000 },
    });

    const audit = await stage.audit();
    expect((await stage.cycle({ concurrency: 2 })).phase).toBe('Successful');
    await audit.assert();
  });

  test("the chart's monitor selects its Service, and its rules are the shipped alerts", async () => {
    const on = { enabled: true, labels: { release: 'prometheus' } };
    const manifests = await renderChart({ metrics: { serviceMonitor: on, prometheusRule: on } });
    const [service, monitor, rule] = ['Service', 'ServiceMonitor', 'PrometheusRule'].map((wanted) =>
      manifests.find(({ kind }) => kind === wanted),
    );

    expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(monitor.spec.endpoints[0].port).toBe(service.spec.ports[0].name);
    expect(monitor.metadata.labels).toMatchObject(on.labels);
    expect(rule.spec).toEqual(parse(readFileSync(join(CHART, 'alerts.yaml'), 'utf8')));
  });

  test('the chart names every missing or mistyped value at once', async () => {
    const { message } = await renderChart({ cluster: '', temporal: {}, replica: 3 }).catch((error) => error);
    for (const fault of ['cluster', 'address', "'replica'"]) expect(message.replace(/.*\n/, '')).toContain(fault);
  });

  test('the chart refuses the settings that a worker would', async () => {
    const settings = { pollIntervall: '3s', settle: 5, logLevel: 'verbose', historyLimit: 99, queueName: ['a b'] };
    const { message } = await renderChart({ settings }).catch((error) => error);
    for (const name of Object.keys(settings)) expect(message).toContain(name);
  });

  test("the chart's version is the package's", () => {
    const { version } = JSON.parse(readFileSync(join(CHART, '..', 'package.json'), 'utf8'));
    expect(parse(readFileSync(join(CHART, 'Chart.yaml'), 'utf8'))).toMatchObject({ version, appVersion: version });
  });
}
