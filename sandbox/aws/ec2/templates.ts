import type { ResponseLaunchTemplateData } from '@aws-sdk/client-ec2';
import { AwsError, refuse } from '../errors';
import { readParameter } from '../ssm/parameter-actions';
import type { Account } from '../account';
import { badValue, given, tagsFor } from './input';
import type { LaunchSpec, Template, TemplateVersion } from './state';

const ALIAS = 'resolve:ssm:';

export interface TemplateReference {
  LaunchTemplateId?: string;
  LaunchTemplateName?: string;
}

export function findTemplate(
  account: Account,
  { LaunchTemplateId: id, LaunchTemplateName }: TemplateReference,
): Template {
  const missing = (code: string, what: string) =>
    refuse(new AwsError(code, `The specified launch template, with template ${what}, does not exist.`));
  if (id !== undefined) return account.templates.get(id) ?? missing('InvalidLaunchTemplateId.NotFound', `ID ${id}`);
  const name = given(LaunchTemplateName, 'LaunchTemplateName or LaunchTemplateId');
  const template = [...account.templates.values()].find((candidate) => candidate.name === name);
  return template ?? missing('InvalidLaunchTemplateName.NotFoundException', `name ${name}`);
}

export const latestOf = ({ versions }: Template) => versions.at(-1)?.number ?? 0;

export function findVersion(template: Template, version = '$Default'): TemplateVersion {
  const aliases: Record<string, number> = { $Latest: latestOf(template), $Default: template.defaultVersion };
  return (
    template.versions.find(({ number }) => number === (aliases[version] ?? Number(version))) ??
    refuse(
      new AwsError('InvalidLaunchTemplateId.VersionNotFound', `Could not find launch template version ${version}.`),
    )
  );
}

/** A template can name a parameter in place of an image. It is read anew at each launch. */
export function resolveImage(account: Account, image: string): string {
  if (!image.startsWith(ALIAS)) return image;
  const name = image.slice(ALIAS.length);
  return (
    readParameter(account, name)?.Value ?? refuse(badValue(`The following supplied parameters do not exist: ${name}`))
  );
}

/** Every id of the right form names an image, until it is deregistered. */
export function checkImage(account: Account, image: string): string {
  if (!image.startsWith('ami-'))
    throw new AwsError('InvalidAMIID.Malformed', `Invalid id: "${image}" (expecting "ami-...")`);
  if (account.deregisteredImages.has(image)) {
    throw new AwsError('InvalidAMIID.NotFound', `The image id '[${image}]' does not exist`);
  }
  return image;
}

export function specFromData(account: Account, data: ResponseLaunchTemplateData): LaunchSpec {
  return {
    image: checkImage(account, resolveImage(account, given(data.ImageId, 'ImageId'))),
    instanceType: data.InstanceType ?? 'm1.small',
    userData: data.UserData ?? '',
    spot: data.InstanceMarketOptions?.MarketType === 'spot',
    tags: tagsFor('instance', data.TagSpecifications),
  };
}

export function specFromTemplate(account: Account, template: Template, version: TemplateVersion): LaunchSpec {
  const spec = specFromData(account, version.data);
  spec.tags.set('aws:ec2launchtemplate:id', template.id);
  spec.tags.set('aws:ec2launchtemplate:version', String(version.number));
  return spec;
}
