import { randomUUID } from 'node:crypto';
import type { Group } from '../../../model/clients/aws';
import { MINUTE } from '../../../model/runtime/duration';
import { Batcher } from '../../runtime/batcher';
import { backoff, sleep } from '../../runtime/time';
import type { AwsClients } from './clients';

// AWS sets no bound on how old an answer may be, and a later answer can be older than an earlier one. But an answer
// that shows a write is no older than that write. So whoever must not act on an old answer writes a tag first.

/** On a group for as long as it takes one read to show it. */
export const READ_TAG = 'noderoll.dev/read';

const PATIENCE_MS = 2 * MINUTE;

export const groupTags = (group: string, tags: Record<string, string | undefined>) =>
  Object.entries(tags).map(([Key, Value]) => ({
    ResourceId: group,
    ResourceType: 'auto-scaling-group',
    Key,
    Value,
    PropagateAtLaunch: false,
  }));

/** Writes and reads until a read shows the write. It writes each time, since somebody may remove or replace a tag. */
export async function readAfter(
  write: () => Promise<unknown>,
  read: () => Promise<Group | undefined>,
  showsWrite: (group: Group) => boolean,
): Promise<Group> {
  const limit = Date.now() + PATIENCE_MS;
  for (let tries = 1; Date.now() < limit; tries++) {
    await write();
    const group = await read();
    if (group && showsWrite(group)) return group;
    await sleep(backoff(tries, 100, 1000));
  }
  throw new Error("Auto Scaling's answers do not show a tag that was written minutes ago");
}

/** Reads groups as they were at some moment after the question. Concurrent questions about a group share one tag. */
export class CurrentReads {
  private readonly batchers = new Map<string, Batcher<null, Group>>();

  constructor(
    private readonly clients: AwsClients,
    private readonly read: (name: string) => Promise<Group | undefined>,
  ) {}

  of(name: string): Promise<Group> {
    const batcher = this.batchers.get(name) ?? new Batcher({ lanes: 1 });
    this.batchers.set(name, batcher);
    return batcher.ask('', null, async () => {
      const { autoScaling } = this.clients;
      const value = randomUUID();
      const group = await readAfter(
        () => autoScaling.createOrUpdateTags({ Tags: groupTags(name, { [READ_TAG]: value }) }),
        () => this.read(name),
        ({ tags }) => tags[READ_TAG] === value,
      );
      await autoScaling.deleteTags({ Tags: groupTags(name, { [READ_TAG]: undefined }) });
      return group;
    });
  }
}
