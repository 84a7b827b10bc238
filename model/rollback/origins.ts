import type { Machine, Member } from '../clients/aws';
import { groupBy } from '../runtime/lists';
import { isAlias, sourceOf } from '../schedule/drift';

/** What an instance was launched from, as far as AWS has said. */
export interface Origin {
  /** The launch template's id. Unset for a launch configuration. */
  template?: string;
  version?: number;
  image?: string;
}

/** Instances of one origin. Thousands of them have only a few, so a history holds them this way. */
export type Batch = Origin & { instances: string[] };

export function originOf(member: Pick<Member, 'source'>, machine: Machine | undefined): Origin {
  const { id, version } = sourceOf(member, machine) ?? {};
  if (version === undefined) return { image: machine?.image };
  return { template: id, version: isAlias(version) ? undefined : Number(version), image: machine?.image };
}

export function inBatches(origins: Iterable<readonly [instanceId: string, origin: Origin]>): Batch[] {
  const batches = groupBy(origins, ([, { template, version, image }]) => [template, version, image].join());
  return [...batches.values()].map((same) => ({ ...same[0]?.[1], instances: same.map(([instanceId]) => instanceId) }));
}

export const distinct = (origins: Origin[]): Origin[] => [
  ...new Map(origins.map((each) => [[each.template, each.version, each.image].join(), each])).values(),
];
