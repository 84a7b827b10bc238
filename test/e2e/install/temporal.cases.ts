import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { createAuthority } from '../../contract/checks/certificates';
import { CLI } from '../../support/workers';
import { startTlsProxy } from './tls-proxy';

const API_KEY = 'the-api-key';

export function temporalCases(rig) {
  describe('a secured Temporal', () => {
    const authority = createAuthority();
    const client = authority.issue(['noderoll']);
    const file = (name, text) => {
      writeFileSync(join(rig.sandbox.dir, name), text);
      return join(rig.sandbox.dir, name);
    };
    const clientCertificate = () => ({
      TEMPORAL_TLS_CLIENT_CERT_PATH: file('tls.crt', client.cert),
      TEMPORAL_TLS_CLIENT_KEY_PATH: file('tls.key', client.key),
    });

    test.concurrent.each([
      ['mutual-tls', { clientAuthority: authority.cert }, clientCertificate],
      ['api-key', { apiKey: API_KEY }, () => ({ TEMPORAL_API_KEY: API_KEY })],
    ])('serves a worker and the command line with %s, and nobody without', async (name, demands, credentials) => {
      const { temporal, programs, dir } = rig.sandbox;
      const create = ['operator', 'namespace', 'create', '--namespace', name, '--address', temporal.address];
      await promisify(execFile)(programs.temporal, create, { env: { HOME: dir } });
      const proxy = await startTlsProxy(temporal.address, authority.issue(['temporal.test']), demands);
      const anonymous = {
        ...{ TEMPORAL_ADDRESS: proxy.address, TEMPORAL_NAMESPACE: name, NODEROLL_CLUSTER: 'sandbox' },
        TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
        TEMPORAL_TLS_SERVER_CA_CERT_PATH: file(`${name}.crt`, authority.cert),
      };
      const env = { ...anonymous, ...credentials() };
      const cycle = (as) => promisify(execFile)(process.execPath, [CLI, 'cycle', name, '--json'], { env: as });
      try {
        // It is the only worker of its namespace, so all of the work goes through the proxy.
        const [worker, stage] = await Promise.all([rig.startWorker(env), rig.stage(name, { nodes: 1 })]);
        const audit = await stage.audit();

        const [refused] = await Promise.all([cycle(anonymous).catch((error) => error), cycle(env)]);

        expect(refused).toMatchObject({ code: 3 });
        expect(stage.isRunning(stage.nodes[0])).toBe(false);
        expect(worker.logged(API_KEY)).toBe(false);
        await audit.assert();
        await worker.kill();
      } finally {
        proxy.close();
      }
    });
  });
}
