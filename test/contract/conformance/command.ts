import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

const MAIN = join(__dirname, '..', '..', '..', 'dist', 'conformance', 'main.js');

/** Starts the command with nothing in its environment but a local endpoint and dummy credentials. */
export function startConformance(endpoint: string, line: string) {
  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: '/dev/null',
  };
  const child = spawn(process.execPath, [MAIN, '--settle', '150ms', ...line.split(' ')], { env });
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { child, ended: ended.then(([out, err, [code]]) => ({ out, err, code })) };
}
