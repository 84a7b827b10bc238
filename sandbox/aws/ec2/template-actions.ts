import type * as Ec2 from '@aws-sdk/client-ec2';
import { AwsError } from '../errors';
import { newId } from '../names';
import { page } from '../paging';
import { tagList } from '../tags';
import type { Actions, World } from '../world';
import { applyFilters, badValue, given, tagsFor } from './input';
import type { Template, TemplateVersion } from './state';
import { findTemplate, findVersion, resolveImage } from './templates';

export const templateActions = {
  CreateLaunchTemplate(world, input: Ec2.CreateLaunchTemplateRequest): Ec2.CreateLaunchTemplateResult {
    const name = given(input.LaunchTemplateName, 'LaunchTemplateName');
    if ([...world.templates.values()].some((template) => template.name === name)) {
      throw new AwsError('InvalidLaunchTemplateName.AlreadyExistsException', 'Launch template name already in use.');
    }
    const tags = tagsFor('launch-template', input.TagSpecifications);
    const template: Template = { id: newId('lt'), name, created: new Date(), defaultVersion: 1, versions: [], tags };
    addVersion(template, given(input.LaunchTemplateData, 'LaunchTemplateData'), input.VersionDescription);
    world.templates.set(template.id, template);
    return { LaunchTemplate: describeTemplate(template) };
  },

  /** A version inherits nothing unless it names a source. */
  CreateLaunchTemplateVersion(
    world,
    input: Ec2.CreateLaunchTemplateVersionRequest,
  ): Ec2.CreateLaunchTemplateVersionResult {
    const template = findTemplate(world, input);
    const source = input.SourceVersion === undefined ? {} : findVersion(template, input.SourceVersion).data;
    const version = addVersion(template, { ...source, ...input.LaunchTemplateData }, input.VersionDescription);
    return { LaunchTemplateVersion: describeVersion(world, template, version, input.ResolveAlias) };
  },

  ModifyLaunchTemplate(world, input: Ec2.ModifyLaunchTemplateRequest): Ec2.ModifyLaunchTemplateResult {
    const template = findTemplate(world, input);
    template.defaultVersion = findVersion(template, input.DefaultVersion).number;
    return { LaunchTemplate: describeTemplate(template) };
  },

  DeleteLaunchTemplate(world, input: Ec2.DeleteLaunchTemplateRequest): Ec2.DeleteLaunchTemplateResult {
    const template = findTemplate(world, input);
    world.templates.delete(template.id);
    return { LaunchTemplate: describeTemplate(template) };
  },

  DescribeLaunchTemplates(world, input: Ec2.DescribeLaunchTemplatesRequest): Ec2.DescribeLaunchTemplatesResult {
    const named = [
      ...(input.LaunchTemplateIds ?? []).map((LaunchTemplateId) => findTemplate(world, { LaunchTemplateId })),
      ...(input.LaunchTemplateNames ?? []).map((LaunchTemplateName) => findTemplate(world, { LaunchTemplateName })),
    ];
    const found = applyFilters(named.length > 0 ? new Set(named) : world.templates.values(), input.Filters, {
      'launch-template-name': (template) => template.name,
    });
    const [templates, NextToken] = page(found, pageSize(input.MaxResults), input.NextToken);
    return { LaunchTemplates: templates.map(describeTemplate), NextToken };
  },

  DescribeLaunchTemplateVersions(
    world,
    input: Ec2.DescribeLaunchTemplateVersionsRequest,
  ): Ec2.DescribeLaunchTemplateVersionsResult {
    const template = findTemplate(world, input);
    const named = input.Versions?.length ? input.Versions.map((version) => findVersion(template, version)) : undefined;
    const found = (named ?? template.versions.toReversed()).filter(
      ({ number }) => number >= Number(input.MinVersion ?? 1) && number <= Number(input.MaxVersion ?? Infinity),
    );
    const [versions, NextToken] = page(found, pageSize(input.MaxResults), input.NextToken);
    return {
      LaunchTemplateVersions: versions.map((version) => describeVersion(world, template, version, input.ResolveAlias)),
      NextToken,
    };
  },
} satisfies Actions;

function pageSize(size = 200): number {
  if (size < 1 || size > 200) throw badValue('Maximum results allowed is between 1 and 200');
  return size;
}

function addVersion(template: Template, data: object, description: string | undefined): TemplateVersion {
  const version = { number: template.versions.length + 1, description, created: new Date(), data };
  template.versions.push(version);
  return version;
}

function describeTemplate(template: Template): Ec2.LaunchTemplate {
  return {
    LaunchTemplateId: template.id,
    LaunchTemplateName: template.name,
    CreateTime: template.created,
    DefaultVersionNumber: template.defaultVersion,
    LatestVersionNumber: template.versions.length,
    Tags: template.tags.size > 0 ? tagList(template.tags) : undefined,
  };
}

function describeVersion(
  world: World,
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
    LaunchTemplateData: resolveAlias && data.ImageId ? { ...data, ImageId: resolveImage(world, data.ImageId) } : data,
  };
}
