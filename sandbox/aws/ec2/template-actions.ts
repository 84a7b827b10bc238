import type * as Ec2 from '@aws-sdk/client-ec2';
import { AwsError } from '../errors';
import { newId } from '../names';
import { page } from '../paging';
import { tagList } from '../tags';
import type { Actions, Account } from '../account';
import { applyFilters, badValue, given, tagsFor } from './input';
import type { Template, TemplateVersion } from './state';
import { findTemplate, findVersion, latestOf, resolveImage } from './templates';

export const templateActions = {
  CreateLaunchTemplate(account, input: Ec2.CreateLaunchTemplateRequest): Ec2.CreateLaunchTemplateResult {
    const name = given(input.LaunchTemplateName, 'LaunchTemplateName');
    if ([...account.templates.values()].some((template) => template.name === name)) {
      throw new AwsError('InvalidLaunchTemplateName.AlreadyExistsException', 'Launch template name already in use.');
    }
    const tags = tagsFor('launch-template', input.TagSpecifications);
    const template: Template = {
      id: newId('lt'),
      name,
      created: new Date(),
      defaultVersion: 1,
      versions: [],
      lastNumber: 0,
      tags,
    };
    addVersion(template, given(input.LaunchTemplateData, 'LaunchTemplateData'), input.VersionDescription);
    account.templates.set(template.id, template);
    return { LaunchTemplate: describeTemplate(template) };
  },

  /** A version inherits nothing unless it names a source. */
  CreateLaunchTemplateVersion(
    account,
    input: Ec2.CreateLaunchTemplateVersionRequest,
  ): Ec2.CreateLaunchTemplateVersionResult {
    const template = findTemplate(account, input);
    const source = input.SourceVersion === undefined ? {} : findVersion(template, input.SourceVersion).data;
    const version = addVersion(template, { ...source, ...input.LaunchTemplateData }, input.VersionDescription);
    return { LaunchTemplateVersion: describeVersion(account, template, version, input.ResolveAlias) };
  },

  ModifyLaunchTemplate(account, input: Ec2.ModifyLaunchTemplateRequest): Ec2.ModifyLaunchTemplateResult {
    const template = findTemplate(account, input);
    template.defaultVersion = findVersion(template, input.DefaultVersion).number;
    return { LaunchTemplate: describeTemplate(template) };
  },

  DeleteLaunchTemplate(account, input: Ec2.DeleteLaunchTemplateRequest): Ec2.DeleteLaunchTemplateResult {
    const template = findTemplate(account, input);
    account.templates.delete(template.id);
    return { LaunchTemplate: describeTemplate(template) };
  },

  /** It does not ask whether a group uses a version. Only the default one cannot be deleted. */
  DeleteLaunchTemplateVersions(
    account,
    input: Ec2.DeleteLaunchTemplateVersionsRequest,
  ): Ec2.DeleteLaunchTemplateVersionsResult {
    const template = findTemplate(account, input);
    const asked = given(input.Versions, 'Versions').map(Number);
    if (asked.includes(template.defaultVersion)) throw badValue('The default version cannot be deleted.');
    const exists = (wanted: number) => template.versions.some(({ number }) => number === wanted);
    const named = (VersionNumber: number) => ({
      LaunchTemplateId: template.id,
      LaunchTemplateName: template.name,
      VersionNumber,
    });
    const ResponseError = {
      Code: 'launchTemplateVersionDoesNotExist',
      Message: 'The launch template version does not exist.',
    } as const;
    const result = {
      SuccessfullyDeletedLaunchTemplateVersions: asked.filter(exists).map(named),
      UnsuccessfullyDeletedLaunchTemplateVersions: asked
        .filter((each) => !exists(each))
        .map((each) => ({ ...named(each), ResponseError })),
    };
    template.versions = template.versions.filter(({ number }) => !asked.includes(number));
    return result;
  },

  DescribeLaunchTemplates(account, input: Ec2.DescribeLaunchTemplatesRequest): Ec2.DescribeLaunchTemplatesResult {
    const named = [
      ...(input.LaunchTemplateIds ?? []).map((LaunchTemplateId) => findTemplate(account, { LaunchTemplateId })),
      ...(input.LaunchTemplateNames ?? []).map((LaunchTemplateName) => findTemplate(account, { LaunchTemplateName })),
    ];
    const found = applyFilters(named.length > 0 ? new Set(named) : account.templates.values(), input.Filters, {
      'launch-template-name': (template) => template.name,
    });
    const [templates, NextToken] = page(found, pageSize(input.MaxResults), input.NextToken);
    return { LaunchTemplates: templates.map(describeTemplate), NextToken };
  },

  DescribeLaunchTemplateVersions(
    account,
    input: Ec2.DescribeLaunchTemplateVersionsRequest,
  ): Ec2.DescribeLaunchTemplateVersionsResult {
    const template = findTemplate(account, input);
    const named = input.Versions?.length ? input.Versions.map((version) => findVersion(template, version)) : undefined;
    const found = (named ?? template.versions.toReversed()).filter(
      ({ number }) => number >= Number(input.MinVersion ?? 1) && number <= Number(input.MaxVersion ?? Infinity),
    );
    const [versions, NextToken] = page(found, pageSize(input.MaxResults), input.NextToken);
    return {
      LaunchTemplateVersions: versions.map((version) =>
        describeVersion(account, template, version, input.ResolveAlias),
      ),
      NextToken,
    };
  },
} satisfies Actions;

function pageSize(size = 200): number {
  if (size < 1 || size > 200) throw badValue('Maximum results allowed is between 1 and 200');
  return size;
}

function addVersion(template: Template, data: object, description: string | undefined): TemplateVersion {
  const version = { number: ++template.lastNumber, description, created: new Date(), data };
  template.versions.push(version);
  return version;
}

function describeTemplate(template: Template): Ec2.LaunchTemplate {
  return {
    LaunchTemplateId: template.id,
    LaunchTemplateName: template.name,
    CreateTime: template.created,
    DefaultVersionNumber: template.defaultVersion,
    LatestVersionNumber: latestOf(template),
    Tags: template.tags.size > 0 ? tagList(template.tags) : undefined,
  };
}

function describeVersion(
  account: Account,
  template: Template,
  { number, description, created, data }: TemplateVersion,
  resolveAlias = false,
): Ec2.LaunchTemplateVersion {
  return {
    LaunchTemplateId: template.id,
    LaunchTemplateName: template.name,
    VersionNumber: number,
    VersionDescription: description,
    CreateTime: created,
    DefaultVersion: number === template.defaultVersion,
    LaunchTemplateData: resolveAlias && data.ImageId ? { ...data, ImageId: resolveImage(account, data.ImageId) } : data,
  };
}
