import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SettingsError, temporalSettings } from '../../../client';
import { resolveSettings } from '../../../client/settings';

const dir = mkdtempSync(join(tmpdir(), 'noderoll-settings-'));
afterAll(() => rmSync(dir, { recursive: true }));

function file(name: string, content: string) {
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

describe("Temporal's settings", () => {
  test('default to a local server, and an empty variable counts as unset', () => {
    const settings = temporalSettings({ TEMPORAL_ADDRESS: '', TEMPORAL_API_KEY: '' });
    expect(settings).toEqual({ address: 'localhost:7233', namespace: 'default' });
  });

  test('turn TLS on for an API key, unless told not to', () => {
    expect(temporalSettings({ TEMPORAL_API_KEY: 'k' })).toMatchObject({ apiKey: 'k', tls: {} });
    expect(temporalSettings({ TEMPORAL_API_KEY: 'k', TEMPORAL_TLS: 'false' }).tls).toBe(false);
  });

  test('take certificates in place or from files, under present and older names', () => {
    const { tls } = temporalSettings({
      TEMPORAL_TLS_CLIENT_CERT_PATH: file('crt', 'CRT'),
      TEMPORAL_TLS_CLIENT_KEY_DATA: 'KEY',
      TEMPORAL_TLS_CA: file('ca', 'CA'),
      TEMPORAL_TLS_SERVER_NAME: 'temporal',
    });
    expect(tls).toEqual({
      clientCertPair: { crt: Buffer.from('CRT'), key: Buffer.from('KEY') },
      serverRootCACertificate: Buffer.from('CA'),
      serverNameOverride: 'temporal',
    });
  });

  test.each([
    [{ TEMPORAL_TLS: 'maybe' }, 'must be true or false'],
    [{ TEMPORAL_TLS_CLIENT_CERT_DATA: 'x' }, 'TEMPORAL_TLS_CLIENT_KEY_PATH'],
    [{ TEMPORAL_TLS_CA: 'x', TEMPORAL_TLS_CA_DATA: 'x' }, 'not both'],
    [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/no/such/file' }, 'cannot be read'],
    [{ TEMPORAL_TLS_DISABLE_HOST_VERIFICATION: 'true' }, 'TEMPORAL_TLS_SERVER_NAME'],
  ])('refuse %j', (env, message) => {
    expect(() => temporalSettings(env)).toThrow(message);
  });
});

describe('the cluster', () => {
  test('comes from the option, then the environment, then the file', () => {
    const env = { NODEROLL_CONFIG: file('worker.yaml', 'cluster: filed\npollInterval: 1s\n') };
    expect(resolveSettings({ env }).cluster).toBe('filed');
    expect(resolveSettings({ env: { ...env, NODEROLL_CLUSTER: 'set' } }).cluster).toBe('set');
    expect(resolveSettings({ env: { ...env, NODEROLL_CLUSTER: 'set' }, cluster: 'given' }).cluster).toBe('given');
  });

  test('given as empty does not fall back to another', () => {
    expect(() => resolveSettings({ env: { NODEROLL_CLUSTER: 'prod' }, cluster: '' })).toThrow(SettingsError);
  });

  test.each(['cluster: [a', 'cluster: {name: a}'])('is refused in a file that says %s', (content) => {
    expect(() => resolveSettings({ env: {}, config: file('bad.yaml', content) })).toThrow(SettingsError);
  });
});
