import { existsSync, readFileSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse, YAMLError } from 'yaml';
import { z } from 'zod';
import { Refusal } from '../../runtime/refusal';

// Reads kubeconfigs by kubectl's rules. The Kubernetes client has others: there the last file's context wins.

export type Environment = Readonly<Record<string, string | undefined>>;

const text = z.string().nullish();

const clusterSchema = z.looseObject({
  server: text,
  'certificate-authority': text,
  'proxy-url': text,
  'disable-compression': z.boolean().nullish(),
});

const userSchema = z.looseObject({
  'client-certificate': text,
  'client-key': text,
  token: text,
  tokenFile: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).nullish(),
  exec: z
    .looseObject({
      command: z.string(),
      apiVersion: text,
      env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
      provideClusterInfo: z.boolean().nullish(),
    })
    .nullish(),
});

const fileSchema = z.object({
  'current-context': text,
  clusters: z.array(z.object({ name: z.string(), cluster: clusterSchema.nullish() })).nullish(),
  users: z.array(z.object({ name: z.string(), user: userSchema.nullish() })).nullish(),
  contexts: z
    .array(z.object({ name: z.string(), context: z.object({ cluster: text, user: text }).nullish() }))
    .nullish(),
});

/** The cluster and the user of the current context, in the file's own spelling and with absolute paths. */
export interface CurrentContext {
  cluster: z.output<typeof clusterSchema> & { server: string };
  user: z.output<typeof userSchema>;
}

/** From `path`, else the files of `KUBECONFIG`, else the user's own. `undefined` if no context is chosen, here or there. */
export function readCurrentContext(
  path: string | undefined,
  env: Environment,
  chosen?: string,
): CurrentContext | undefined {
  const implied = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [env.HOME && join(env.HOME, '.kube', 'config')];
  const files = (path ? [path] : implied.flatMap((each) => (each && existsSync(each) ? each : []))).map(readFile);
  const current = chosen ?? files.map((file) => file['current-context']).find(Boolean);
  if (!current) return undefined;

  // The first file that has a name wins, with its whole entry.
  const named = <T extends { name: string }>(entries: T[], kind: string, name: string): T => {
    const entry = entries.find((each) => each.name === name);
    if (entry) return entry;
    throw new Refusal(`The kubeconfig has no ${kind} named "${name}". Check it with kubectl config view --minify.`);
  };
  const contexts = files.flatMap((file) => file.contexts);
  const clusters = files.flatMap((file) => file.clusters);
  const users = files.flatMap((file) => file.users);
  const { context } = named(contexts, 'context', current);
  const { cluster } = named(clusters, 'cluster', context?.cluster ?? '');
  const user = context?.user ? named(users, 'user', context.user).user : undefined;
  if (!cluster?.server?.startsWith('https://') || !URL.canParse(cluster.server)) {
    throw new Refusal(`The server of the kubeconfig's context "${current}" must be a URL that begins with https://.`);
  }
  return { cluster: { ...cluster, server: cluster.server }, user: user ?? {} };
}

function readFile(path: string) {
  const { clusters, users, contexts, ...rest } = parseFile(path);
  const anchored = (file: string | null | undefined) => file && resolve(dirname(path), file);
  for (const { cluster } of clusters ?? []) {
    if (cluster) cluster['certificate-authority'] &&= anchored(cluster['certificate-authority']);
  }
  for (const { user } of users ?? []) {
    if (!user) continue;
    for (const field of ['client-certificate', 'client-key', 'tokenFile'] as const)
      user[field] &&= anchored(user[field]);
    // A bare command is looked for in PATH.
    if (user.exec?.command.includes('/')) user.exec.command = resolve(dirname(path), user.exec.command);
  }
  return { ...rest, clusters: clusters ?? [], users: users ?? [], contexts: contexts ?? [] };
}

/** Its errors say where the fault is, and never quote the file, which holds secrets. */
function parseFile(path: string): z.output<typeof fileSchema> {
  try {
    return fileSchema.parse(parse(readFileSync(path, 'utf8'), { logLevel: 'error', merge: true }) ?? {});
  } catch (error) {
    throw new Refusal(`The kubeconfig ${path} cannot be read: ${faultOf(error)}.`);
  }
}

function faultOf(error: unknown): string {
  if (error instanceof YAMLError) return `line ${error.linePos?.[0].line ?? 1} is not valid YAML`;
  if (error instanceof z.ZodError) return `${error.issues[0]?.path.join('.') || 'the document'} has the wrong type`;
  return (error as NodeJS.ErrnoException).code ?? 'it is not valid YAML';
}
