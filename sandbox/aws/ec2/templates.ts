import type { ResponseLaunchTemplateData } from '@aws-sdk/client-ec2';
import { AwsError, refuse } from '../errors';
import { readParameter } from '../ssm/parameter-actions';
import type { World } from '../world';
import { badValue, given, tagsFor } from './input';
import type { Blueprint, Template, TemplateVersion } from './state';

const ALIAS = 'resolve:ssm:';

export interface TemplateReference {
  LaunchTemplateId?: string;
  LaunchTemplateName?: string;
}

export function findTemplate(world: World, { LaunchTemplateId: id, LaunchTemplateName }: TemplateReference): Template {
  const missing = (code: string, what: string) =>
    refuse(new AwsError(code, `The specified launch template, with template ${what}, does not exist.`));
  if (id !== undefined) return world.templates.get(id) ?? missing('InvalidLaunchTemplateId.NotFound', `ID ${id}`);
  const name = given(LaunchTemplateName, 'LaunchTemplateName or LaunchTemplateId');
  const template = [...world.templates.values()].find((candidate) => candidate.name === name);
  return template ?? missing('InvalidLaunchTemplateName.NotFoundException', `name ${name}`);
}

export function findVersion(template: Template, version = '$Default'): TemplateVersion {
  const aliases: Record<string, number> = { $Latest: template.versions.length, $Default: template.defaultVersion };
  return (
    template.versions[(aliases[version] ?? Number(version)) - 1] ??
    refuse(
      new AwsError('InvalidLaunchTemplateId.VersionNotFound', `Could not find launch template version ${version}.`),
    )
  );
}

/** A template can name a parameter in place of an image. It is read anew at each launch. */
export function resolveImage(world: World, image: string): string {
  if (!image.startsWith(ALIAS)) return image;
  const name = image.slice(ALIAS.length);
  return (
    readParameter(world, name)?.Value ?? refuse(badValue(`The following supplied parameters do not exist: ${name}`))
  );
}

/** Every id of the right form names an image, until it is deregistered. */
export function checkImage(world: World, image: string): string {
  if (!image.startsWith('ami-'))
    throw new AwsError('InvalidAMIID.Malformed', `Invalid id: "${image}" (expecting "ami-...")`);
  if (world.deregisteredImages.has(image)) {
    throw new AwsError('InvalidAMIID.NotFound', `The image id '[${image}]' does not exist`);
  }
  return image;
}

export function blueprintFrom(world: World, data: ResponseLaunchTemplateData): Blueprint {
  return {
    image: checkImage(world, resolveImage(world, given(data.ImageId, 'ImageId'))),
    instanceType: data.InstanceType ?? 'm1.small',
    userData: data.UserData ?? '',
    spot: data.InstanceMarketOptions?.MarketType === 'spot',
    tags: tagsFor('instance', data.TagSpecifications),
  };
}

export function templateBlueprint(world: World, template: Template, version: TemplateVersion): Blueprint {
  const blueprint = blueprintFrom(world, version.data);
  blueprint.tags.set('aws:ec2launchtemplate:id', template.id);
  blueprint.tags.set('aws:ec2launchtemplate:version', String(version.number));
  return blueprint;
}
