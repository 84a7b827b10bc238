import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { findPrograms } from '../../../sandbox/programs';

const root = join(__dirname, '..', '..', '..');

test('the Compose file is valid, keeps its data, and publishes ports on loopback alone', async () => {
  const { 'docker-compose': compose } = await findPrograms(['docker-compose']);
  const env = { PATH: process.env.PATH, NODEROLL_CLUSTER: 'prod' };
  const { stdout } = await promisify(execFile)(compose, ['config', '--format', 'json'], { cwd: root, env });
  const { services } = JSON.parse(stdout);

  const ports = Object.values(services).flatMap((service) => service.ports ?? []);
  expect(ports.map(({ host_ip }) => host_ip)).toEqual(['127.0.0.1', '127.0.0.1', '127.0.0.1']);
  expect(services.postgres.volumes).toMatchObject([{ type: 'volume' }]);
  expect(services.worker.environment.NODEROLL_CLUSTER).toBe('prod');
}, 600_000);

test("the image's context holds every folder that the build compiles", () => {
  const { include } = JSON.parse(readFileSync(join(root, 'tsconfig.json'), 'utf8'));
  const lines = readFileSync(join(root, '.dockerignore'), 'utf8').split('\n');
  expect(lines).toEqual(expect.arrayContaining(include.map((folder) => `!${folder}`)));
});
