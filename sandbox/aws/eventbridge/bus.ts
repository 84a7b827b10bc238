import { randomUUID } from 'node:crypto';
import { ACCOUNT, timestamp } from '../names';
import { queueByArn, type Queue } from '../sqs/queue';
import type { World } from '../world';
import { matches } from './rule';

export interface EventContent {
  source: string;
  'detail-type': string;
  resources: string[];
  detail: object;
}

/** Delivers an event once for each target of each matching rule, and to `direct` unless a rule already did. */
export function publish(world: World, content: EventContent, direct?: Queue): void {
  const event = {
    version: '0',
    id: randomUUID(),
    account: ACCOUNT,
    time: timestamp(),
    region: world.region,
    ...content,
  };
  const queues = [...world.rules.values()]
    .filter((rule) => rule.state !== 'DISABLED' && matches(JSON.parse(rule.pattern), event))
    .flatMap((rule) => [...rule.targets.values()].flatMap(({ Arn }) => queueByArn(world, Arn) ?? []));
  if (direct && !queues.includes(direct)) queues.push(direct);
  for (const queue of queues) queue.send(JSON.stringify(event));
}
