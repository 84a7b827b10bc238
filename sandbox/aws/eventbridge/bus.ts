import { randomUUID } from 'node:crypto';
import { ACCOUNT_ID, timestamp } from '../names';
import { queueByArn, type Queue } from '../sqs/queue';
import type { Account } from '../account';
import { matches } from './rule';

export interface EventContent {
  source: string;
  'detail-type': string;
  resources: string[];
  detail: object;
}

/** Delivers an event once for each target of each matching rule, and to `direct` unless a rule already did. */
export function publish(account: Account, content: EventContent, direct?: Queue): void {
  const event = {
    version: '0',
    id: randomUUID(),
    account: ACCOUNT_ID,
    time: timestamp(),
    region: account.region,
    ...content,
  };
  const queues = [...account.rules.values()]
    .filter((rule) => rule.state !== 'DISABLED' && matches(JSON.parse(rule.pattern), event))
    .flatMap((rule) => [...rule.targets.values()].flatMap(({ Arn }) => queueByArn(account, Arn) ?? []));
  if (direct && !queues.includes(direct)) queues.push(direct);
  for (const queue of queues) queue.send(JSON.stringify(event));
}
