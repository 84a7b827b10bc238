import { writeFile } from 'node:fs/promises';
import { count, some } from '../../client/model';
import { describeOmission, type Snapshot, writeSnapshot } from '../../client/rehearsal';
import type { SnapshotOptions } from '../../worker/rehearsal/snapshot';
import { EXIT, UsageError } from '../exit';
import type { Io } from '../io';
import { commandWriter } from '../status/hints';

export interface SnapshotFlags {
  output: string;
  kubeconfig?: string;
  context?: string;
  json?: boolean;
}

export async function readCluster({ err }: Io, options: SnapshotOptions): Promise<Snapshot> {
  const { takeSnapshot } = await import('../../worker/rehearsal/snapshot.js');
  return err.during('Reading the cluster and its groups…', takeSnapshot(options));
}

export async function runSnapshot(io: Io, groups: string[], flags: SnapshotFlags) {
  const { output, kubeconfig, context, json } = flags;
  if (output === '') throw new UsageError('--output is empty');
  const snapshot = await readCluster(io, { groups, kubeconfig, context });
  if (output === '-') {
    if (json) io.out.json(snapshot);
    else io.out.verbatim(writeSnapshot(snapshot));
    return EXIT.done;
  }
  await writeFile(output, writeSnapshot(snapshot)).catch((cause: unknown) => {
    throw new UsageError(`${output} cannot be written: ${(cause as NodeJS.ErrnoException).code ?? ''}`, { cause });
  });

  const names = snapshot.groups.map(({ name }) => name);
  const [nodes, pods, budgets] = [snapshot.nodes.length, snapshot.pods.length, snapshot.budgets.length];
  const notModelled = snapshot.notModelled.map((each) => ({ ...each, message: describeOmission(each) }));
  if (json) {
    io.out.json({ file: output, groups: names, nodes, pods, budgets, notModelled });
    return EXIT.done;
  }
  const contents = `${count(nodes, 'node')}, ${count(pods, 'pod')} and ${count(budgets, 'budget')}`;
  const page = io.out.page().add(`Wrote ${output}: ${contents}. Its groups: ${some(names, 10) || 'none'}.`);
  for (const { message } of notModelled) page.add([['dim', `Not modelled: ${message}`]]);
  io.out.print(page.command('Rehearse a cycle:', commandWriter()('rehearse', names[0] ?? 'GROUP', '--from', output)));
  return EXIT.done;
}
