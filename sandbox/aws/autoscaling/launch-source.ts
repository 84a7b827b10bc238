import type * as As from '@aws-sdk/client-auto-scaling';
import type { Blueprint } from '../ec2/state';
import { checkImage, findTemplate, findVersion, templateBlueprint } from '../ec2/templates';
import { AwsError, invalid, refuse } from '../errors';
import type { World } from '../world';
import type { Group, LaunchSource, Member } from './state';

export const ONE_SOURCE =
  'Valid requests must contain either LaunchTemplate, LaunchConfigurationName, InstanceId or MixedInstancesPolicy parameter.';

/** The source that a request names, if any, with each template's id and name filled in. Aliases stay aliases. */
export function parseSource(world: World, input: LaunchSource, current?: LaunchSource): LaunchSource | undefined {
  const { LaunchConfigurationName, LaunchTemplate, MixedInstancesPolicy } = input;
  if ([LaunchConfigurationName, LaunchTemplate, MixedInstancesPolicy].filter(Boolean).length > 1)
    throw invalid(ONE_SOURCE);
  if (LaunchConfigurationName) {
    findConfiguration(world, LaunchConfigurationName);
    return { LaunchConfigurationName };
  }
  if (LaunchTemplate) return { LaunchTemplate: parseTemplate(world, LaunchTemplate) };
  if (!MixedInstancesPolicy) return undefined;

  const { LaunchTemplateSpecification, Overrides = [] } = {
    ...current?.MixedInstancesPolicy?.LaunchTemplate,
    ...MixedInstancesPolicy.LaunchTemplate,
  };
  return {
    MixedInstancesPolicy: {
      LaunchTemplate: {
        LaunchTemplateSpecification: parseTemplate(world, LaunchTemplateSpecification ?? {}),
        Overrides: Overrides.map((override) => ({
          ...override,
          LaunchTemplateSpecification:
            override.LaunchTemplateSpecification && parseTemplate(world, override.LaunchTemplateSpecification),
        })),
      },
      InstancesDistribution: {
        OnDemandBaseCapacity: 0,
        OnDemandPercentageAboveBaseCapacity: 100,
        ...current?.MixedInstancesPolicy?.InstancesDistribution,
        ...MixedInstancesPolicy.InstancesDistribution,
      },
    },
  };
}

function parseTemplate(world: World, specification: As.LaunchTemplateSpecification): As.LaunchTemplateSpecification {
  const { Version = '$Default' } = specification;
  try {
    const template = findTemplate(world, specification);
    findVersion(template, Version);
    return { LaunchTemplateId: template.id, LaunchTemplateName: template.name, Version };
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    throw invalid(`You must use a valid fully-formed launch template. ${error.message}`);
  }
}

export function findConfiguration(world: World, name: string): As.LaunchConfiguration {
  return (
    world.launchConfigurations.get(name) ??
    refuse(
      invalid(`Launch configuration name not found - A launch configuration with the name: ${name} does not exist`),
    )
  );
}

/** What the group would launch now. It throws when the template, image or parameter has gone. */
export function nextLaunch(world: World, group: Group): { blueprint: Blueprint; source: LaunchSource } {
  const { LaunchConfigurationName, MixedInstancesPolicy } = group.source;
  if (LaunchConfigurationName !== undefined) {
    const {
      ImageId = '',
      InstanceType = '',
      UserData = '',
      SpotPrice,
    } = findConfiguration(world, LaunchConfigurationName);
    const image = checkImage(world, ImageId);
    return {
      blueprint: { image, instanceType: InstanceType, userData: UserData, spot: Boolean(SpotPrice), tags: new Map() },
      source: { LaunchConfigurationName },
    };
  }
  const specification = templateOf(group);
  const template = findTemplate(world, specification);
  const version = findVersion(template, specification.Version);
  const blueprint = templateBlueprint(world, template, version);
  blueprint.instanceType = MixedInstancesPolicy?.LaunchTemplate?.Overrides?.[0]?.InstanceType ?? blueprint.instanceType;
  blueprint.spot ||= MixedInstancesPolicy?.InstancesDistribution?.OnDemandPercentageAboveBaseCapacity === 0;
  return { blueprint, source: { LaunchTemplate: { ...specification, Version: String(version.number) } } };
}

/** Under a mixed instances policy, the first override always has capacity. */
function templateOf({ source }: Group): As.LaunchTemplateSpecification {
  const mixed = source.MixedInstancesPolicy?.LaunchTemplate;
  return (
    source.LaunchTemplate ??
    mixed?.Overrides?.[0]?.LaunchTemplateSpecification ??
    mixed?.LaunchTemplateSpecification ??
    {}
  );
}

/** Lower is older: another configuration or template comes first, then the versions of the current one. */
export function sourceAge(group: Group, { source }: Member): number {
  if (source.LaunchConfigurationName)
    return source.LaunchConfigurationName === group.source.LaunchConfigurationName ? 1 : 0;
  const { LaunchTemplateId, Version } = source.LaunchTemplate ?? {};
  return LaunchTemplateId && LaunchTemplateId === templateOf(group).LaunchTemplateId ? Number(Version) : 0;
}
