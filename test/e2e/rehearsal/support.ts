import { execFile } from 'node:child_process';
import { CLI } from '../../support/workers';

/** Runs the built command line. It finds the sandbox's programs as the tests do, and no cluster unless `env` names one. */
export function noderoll(
  args: string[],
  env = {},
  stdin = '',
): Promise<{ code: number; stdout: string; stderr: string }> {
  return new Promise((resolve) => {
    const options = { env: { ...process.env, KUBECONFIG: '/dev/null', ...env } };
    execFile(process.execPath, [CLI, ...args], options, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code) : 0, stdout, stderr }),
    ).stdin.end(stdin);
  });
}

export async function rehearse(args: string[], env = {}, stdin = '') {
  const { code, stdout, stderr } = await noderoll(['rehearse', '--json', ...args], env, stdin);
  const report = JSON.parse(stdout || '{}');
  if (!report.outcome) throw new Error(`The rehearsal gave no report, and exit code ${code}:\n${stderr}`);
  return { code, report };
}

export const requesting = (cpu: string, more = {}) => ({
  containers: [{ name: 'main', image: 'app', resources: { requests: { cpu } }, ...more }],
});
