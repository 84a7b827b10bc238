import type { Group } from '../clients/aws';
import { unique } from '../runtime/lists';
import { some } from '../runtime/text';
import type { Origin } from './origins';
import { type Pin, versionsOf } from './pin';

/** What a cycle changes on a group: what its old nodes ran, and what it launches in their place. */
export interface TemplateChange {
  old: Origin[];
  launched: Origin[];
}

/** A version to go back to; or, for groups with several templates, one for each template's name. */
export type WantedVersions = number | Record<string, number>;

export interface ChosenPin extends Pin {
  /** The images that the old nodes ran, which the version has to bring back. Empty if a person has named the version. */
  images: string[];
}

export type Choice =
  | { is: 'pins'; pins: ChosenPin[]; warnings: string[] }
  /** The old nodes ran what the cycle launches. */
  | { is: 'unchanged' }
  /** `needsVersion`: naming a version would mend it. */
  | { is: 'impossible'; problem: string; needsVersion?: true };

const isLike = (old: Origin, { template, version, image = old.image }: Origin) =>
  old.template === template && old.version === version && (old.image ?? image) === image;

const versionsAmong = (origins: Origin[]) =>
  unique(origins.flatMap(({ version }) => version ?? [])).sort((a, b) => a - b);

/**
 * A cycle may begin with the very version that all its old nodes ran, and go on with another once the template has
 * changed. Only that other one is a change.
 */
function newlyLaunched({ old, launched }: TemplateChange): Origin[] {
  return launched.filter((launch) => {
    const own = old.filter(({ template }) => template === launch.template);
    const isOld = own.length > 0 && own.every(({ version }) => version === launch.version);
    return !isOld || !launched.some((other) => other.template === launch.template && other.version !== launch.version);
  });
}

/** Which version each of a group's templates goes back to. */
export function choosePins(
  group: Pick<Group, 'name' | 'sources'>,
  change: TemplateChange,
  wanted?: WantedVersions,
): Choice {
  const impossible = (problem: string, needsVersion?: true): Choice => ({ is: 'impossible', problem, needsVersion });
  const { sources } = group;
  if (sources.some(({ kind }) => kind === 'configuration')) {
    return impossible(`${group.name} uses a launch configuration, which has no versions. Give it a launch template`);
  }
  const templates = [...new Map(sources.map((source) => [source.id, source])).values()];
  const split = templates.find(({ id, version }) => sources.some((each) => each.id === id && each.version !== version));
  if (split) return impossible(`The overrides of ${group.name} name several versions of ${split.name}. Give them one`);

  const launched = newlyLaunched(change);
  const before = change.old.filter((old) => !launched.some((launch) => isLike(old, launch)));
  const of = (origins: Origin[], id: string) => origins.filter(({ template }) => template === id);
  if (wanted === undefined && before.some(({ template }) => !templates.some(({ id }) => id === template))) {
    return impossible(`Some old nodes of ${group.name} were not launched from its present launch template`, true);
  }
  const changed = templates.filter(({ id }) => of(before, id).length > 0);
  const [only, another] = changed.length > 0 ? changed : templates;
  if (typeof wanted === 'number' && another) {
    const names = some(templates.map(({ name }) => name));
    return impossible(
      `${group.name} uses the launch templates ${names}. Give each its own version: --to TEMPLATE=VERSION`,
    );
  }

  const pins: ChosenPin[] = [];
  const warnings: string[] = [];
  for (const { id, name } of templates) {
    const given = typeof wanted === 'number' ? (id === only?.id ? wanted : undefined) : versionFor(wanted, name);
    const [old, rejected] = [of(before, id), versionsAmong(of(launched, id))];
    const versions = versionsAmong(old);
    if (given === undefined && versions.length > 1) {
      return impossible(`The old nodes of ${group.name} ran ${versionsOf(versions)} of launch template ${name}`, true);
    }
    if (given !== undefined && rejected.includes(given)) {
      return impossible(`Version ${given} of launch template ${name} is the one to be rejected. Name another`);
    }
    const to = given ?? versions[0];
    const images = given === undefined ? unique(old.flatMap(({ image }) => image ?? [])) : [];
    if (to !== undefined && rejected.length > 0)
      pins.push({ group: group.name, template: id, name, to, rejected, images });
    else if (of(change.old, id).length === 0) {
      warnings.push(`No old node of ${group.name} ran launch template ${name}, so a rollback leaves that as it is`);
    }
  }
  return pins.length > 0 ? { is: 'pins', pins, warnings } : { is: 'unchanged' };
}

const versionFor = (wanted: Record<string, number> = {}, name: string) =>
  Object.hasOwn(wanted, name) ? wanted[name] : undefined;

/** What EC2 says of the version that a group is to go back to. */
export interface VersionFacts {
  /** Unset if the version has been deleted. */
  version?: { image?: string; resolved?: string };
  /** The images that the group's overrides name. */
  overrides: string[];
  /** Those of the images that can no longer be launched. */
  missingImages: string[];
}

const FIXED_PARAMETER = /^resolve:ssm:.*:\d+$/;

/** Why the pin would not bring the old nodes back. Naming another version mends each. */
export function whyUnfit(pin: ChosenPin, { version, overrides, missingImages }: VersionFacts): string | undefined {
  const subject = `Version ${pin.to} of launch template ${pin.name}`;
  const create = `Create a version that names ${pin.images[0] ? `image ${some(pin.images)}` : 'a good image'}`;
  if (!version) return `${subject} does not exist any more. ${create}`;
  const { image = '', resolved } = version;
  if (image.startsWith('resolve:ssm:') && !FIXED_PARAMETER.test(image)) {
    return `${subject} takes its image from the SSM parameter ${image.slice('resolve:ssm:'.length)}, which a pin cannot hold. ${create}`;
  }
  const lost = pin.images.filter((each) => each !== resolved && !overrides.includes(each));
  if (lost.length > 0 || pin.rejected.includes(pin.to)) {
    return `${subject} would not launch ${some(lost) || 'the image'} that the old nodes ran, for the overrides of ${pin.group} name their own images. Put the old image back there`;
  }
  if (missingImages.length === 0) return undefined;
  return `${subject} launches image ${some(missingImages)}, which has been deregistered or disabled. Create a version that names a good image`;
}
