import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { freePort } from '../../sandbox/processes/ports';
import { Supervisor } from '../../sandbox/processes/supervisor';
import { findPrograms } from '../../sandbox/programs';
import { startServer } from '../contract/checks/servers';

/** A real Prometheus and a real Alertmanager on loopback. Prometheus scrapes `series`, each a sample's text and its value. */
export async function startMonitoring() {
  const programs = await findPrograms(['prometheus', 'alertmanager']);
  const dir = mkdtempSync(join(tmpdir(), 'noderoll-monitoring-'));
  const supervisor = new Supervisor(dir);
  const series = new Map<string, number | string>();
  const exporter = await startServer({
    answer: () => ({
      headers: { 'content-type': 'text/plain; version=0.0.4' },
      body: [...series].map(([name, value]) => `${name} ${value}\n`).join(''),
    }),
  });

  async function start(name, config, args) {
    const address = `127.0.0.1:${await freePort()}`;
    writeFileSync(join(dir, `${name}.yaml`), JSON.stringify(config));
    const server = supervisor.server({
      name,
      program: programs[name],
      cwd: dirname(programs[name]),
      args: [`--config.file=${join(dir, `${name}.yaml`)}`, `--web.listen-address=${address}`, ...args],
      isReady: async () => (await fetch(`http://${address}/-/ready`)).ok,
    });
    await server.start();
    return { ...server, url: `http://${address}` };
  }
  const scrape = {
    job_name: 'app',
    scrape_interval: '1s',
    static_configs: [{ targets: [`127.0.0.1:${exporter.port}`] }],
  };
  const [prometheus, alertmanager] = await Promise.all([
    start('prometheus', { scrape_configs: [scrape] }, [`--storage.tsdb.path=${dir}/series`]),
    start('alertmanager', { route: { receiver: 'nobody' }, receivers: [{ name: 'nobody' }] }, [
      `--storage.path=${dir}/alerts`,
      '--cluster.listen-address=',
    ]),
  ]);

  async function post(path, content) {
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(content) };
    const response = await fetch(`${alertmanager.url}/api/v2/${path}`, request);
    if (!response.ok) throw new Error(`Alertmanager answered ${response.status}: ${await response.text()}`);
  }
  const forAnHour = () => ({ startsAt: new Date(), endsAt: new Date(Date.now() + 3_600_000) });

  return {
    series,
    prometheus,
    alertmanager,
    fire: (labels) => post('alerts', [{ labels, ...forAnHour() }]),
    silence: (name, value) =>
      post('silences', {
        matchers: [{ name, value, isRegex: false }],
        createdBy: 'tester',
        comment: 'known',
        ...forAnHour(),
      }),
    async close() {
      await Promise.all([supervisor.close(), exporter.close()]);
      rmSync(dir, { recursive: true });
    },
  };
}
