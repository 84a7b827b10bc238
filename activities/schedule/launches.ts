import type { Group, GroupSource, Member } from '../../model/clients/aws';
import { type Launch, launchDrift } from '../../model/schedule/drift';
import { isRejection } from '../clients/aws/clients';
import type { Clients } from '../clients';
import { Refusal } from '../runtime/refusal';

export interface Launches {
  /** Empty when there is a problem. */
  launches: Launch[];
  problem?: string;
}

/** What a group would launch now. EC2 resolves both the version's alias and an image parameter. */
export async function launchesOf(task: Clients, { name, sources }: Group): Promise<Launches> {
  const reads = new Map<string, Promise<Partial<Launch>>>();
  const resolve = async (source: GroupSource): Promise<Launch> => {
    if (source.kind === 'configuration') return source;
    const key = `${source.id} ${source.version ?? ''}`;
    if (!reads.has(key)) reads.set(key, readVersion(task, source));
    const { version, image: ofTemplate } = (await reads.get(key)) ?? {};
    const image = source.image ?? ofTemplate;
    // EC2 resolves no parameter that an override names, and an image that is not known must not count as drift.
    return { ...source, version, image: image?.startsWith('ami-') ? image : undefined };
  };
  try {
    return { launches: await Promise.all(sources.map(resolve)) };
  } catch (error) {
    if (!(error instanceof Refusal) && !isRejection(error)) throw error;
    return { launches: [], problem: `The launch template of ${name} cannot be read: ${error.message}` };
  }
}

/** Those of the members that the group would not launch now. */
export async function staleAmong({ fleet }: Clients, members: Member[], launches: Launch[]): Promise<Member[]> {
  const machines = await Promise.all(members.map(({ instanceId }) => fleet.machine(instanceId)));
  return members.filter((member, at) => launchDrift(member, machines[at], launches) !== undefined);
}

async function readVersion({ aws }: Clients, { id, version = '$Default' }: GroupSource): Promise<Partial<Launch>> {
  const { LaunchTemplateVersions: [found] = [] } = await aws.ec2.describeLaunchTemplateVersions({
    LaunchTemplateId: id,
    Versions: [version],
    ResolveAlias: true,
  });
  if (!found) throw new Refusal(`${id} has no version ${version}`);
  return { version: String(found.VersionNumber), image: found.LaunchTemplateData?.ImageId };
}
