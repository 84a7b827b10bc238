import type { _InstanceType } from '@aws-sdk/client-ec2';
import type { Group } from '../../model/clients/aws';
import { isDenialCode } from '../../model/doctor/denials';
import {
  type Choice,
  type ChosenPin,
  choosePins,
  type TemplateChange,
  type VersionFacts,
  type WantedVersions,
  whyUnfit,
} from '../../model/rollback/choose';
import { unique } from '../../model/runtime/lists';
import { isRejection } from '../clients/aws/clients';
import { Refusal } from '../runtime/refusal';
import type { Task } from '../runtime/task';

/** Chooses the group's pins, and asks EC2 whether they would work. It changes nothing. */
export async function findPins(
  task: Task,
  group: Group,
  change: TemplateChange,
  wanted?: WantedVersions,
): Promise<Choice> {
  const choice = choosePins(group, change, wanted);
  for (const pin of choice.is === 'pins' ? choice.pins : []) {
    const unfit = whyUnfit(pin, await readVersion(task, group, pin));
    if (unfit) return { is: 'impossible', problem: unfit, needsVersion: true };
    if (await mayLaunch(task, group, pin.template, String(pin.to))) continue;
    const problem = `AWS does not let noderoll use launch template ${pin.name}, which it must to pin ${group.name}`;
    return {
      is: 'impossible',
      problem: `${problem}. Attach the policy in deploy/iam/rollback.json to the worker's role`,
    };
  }
  return choice;
}

async function readVersion({ aws: { ec2 } }: Task, { sources }: Group, pin: ChosenPin): Promise<VersionFacts> {
  const own = sources.filter(({ id }) => id === pin.template);
  const overrides = unique(own.flatMap(({ image }) => image ?? []));
  const read = async (ResolveAlias: boolean) => {
    const asked = { LaunchTemplateId: pin.template, Versions: [String(pin.to)], ResolveAlias };
    return (await ec2.describeLaunchTemplateVersions(asked).catch(unlessRejected))?.LaunchTemplateVersions?.[0];
  };
  const found = await read(false);
  if (!found) return { overrides, missingImages: [] };
  const image = found.LaunchTemplateData?.ImageId;
  const resolved = image?.startsWith('ami-') ? image : (await read(true))?.LaunchTemplateData?.ImageId;
  const Values = unique(own.flatMap((source) => source.image ?? resolved ?? [])).filter((id) => id.startsWith('ami-'));
  // By filter, since asking by id fails the whole call for one deregistered image.
  const filtered = { Filters: [{ Name: 'image-id', Values }], IncludeDeprecated: true };
  const { Images = [] } = Values.length > 0 ? await ec2.describeImages(filtered) : {};
  const isAvailable = (id: string) => Images.some(({ ImageId, State }) => ImageId === id && State === 'available');
  return { version: { image, resolved }, overrides, missingImages: Values.filter((id) => !isAvailable(id)) };
}

function unlessRejected(error: unknown): undefined {
  if (!isRejection(error)) throw error;
}

/** The dry run with which Auto Scaling tests whoever changes a group's template. Any answer but a denial got past IAM. */
export async function mayLaunch(
  { aws }: Task,
  { sources, subnets }: Group,
  template: string,
  Version?: string,
): Promise<boolean> {
  try {
    await aws.ec2.runInstances({
      DryRun: true,
      LaunchTemplate: { LaunchTemplateId: template, Version },
      InstanceType: sources.find(({ id }) => id === template)?.instanceType as _InstanceType | undefined,
      SubnetId: subnets?.[0],
      MinCount: 1,
      MaxCount: 1,
    });
  } catch (error) {
    if (error instanceof Refusal && error.cause instanceof Error && isDenialCode(error.cause.name)) return false;
    unlessRejected(error);
  }
  return true;
}
