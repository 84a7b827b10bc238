import type * as As from '@aws-sdk/client-auto-scaling';
import type { LaunchSpec } from '../ec2/state';
import { checkImage, findTemplate, findVersion, specFromTemplate } from '../ec2/templates';
import { AwsError, invalid, refuse } from '../errors';
import type { Account } from '../account';
import type { Group, LaunchSource, Member, MemberSource } from './state';

export const ONE_SOURCE =
  'Valid requests must contain either LaunchTemplate, LaunchConfigurationName, InstanceId or MixedInstancesPolicy parameter.';

/** The source that a request names, if any, with each template's id and name filled in. Aliases stay aliases. */
export function parseSource(account: Account, input: LaunchSource, group?: Group): LaunchSource | undefined {
  const { LaunchConfigurationName, LaunchTemplate, MixedInstancesPolicy } = input;
  if ([LaunchConfigurationName, LaunchTemplate, MixedInstancesPolicy].filter(Boolean).length > 1)
    throw invalid(ONE_SOURCE);
  if (LaunchConfigurationName) {
    findConfiguration(account, LaunchConfigurationName);
    return { LaunchConfigurationName };
  }
  if (LaunchTemplate) return { LaunchTemplate: parseTemplate(account, LaunchTemplate) };
  if (!MixedInstancesPolicy) return undefined;

  const current = group?.source;
  const { LaunchTemplateSpecification, Overrides = [] } = {
    ...current?.MixedInstancesPolicy?.LaunchTemplate,
    ...(account.switches.get('omittedOverrides', group?.name) === 'dropped' && { Overrides: [] }),
    ...MixedInstancesPolicy.LaunchTemplate,
  };
  return {
    MixedInstancesPolicy: {
      LaunchTemplate: {
        LaunchTemplateSpecification: parseTemplate(account, LaunchTemplateSpecification ?? {}),
        Overrides: Overrides.map((override) => ({
          ...override,
          LaunchTemplateSpecification:
            override.LaunchTemplateSpecification && parseTemplate(account, override.LaunchTemplateSpecification),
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

function parseTemplate(
  account: Account,
  specification: As.LaunchTemplateSpecification,
): As.LaunchTemplateSpecification {
  const { Version = '$Default' } = specification;
  try {
    const template = findTemplate(account, specification);
    findVersion(template, Version);
    return { LaunchTemplateId: template.id, LaunchTemplateName: template.name, Version };
  } catch (error) {
    if (!(error instanceof AwsError)) throw error;
    throw invalid(`You must use a valid fully-formed launch template. ${error.message}`);
  }
}

export function findConfiguration(account: Account, name: string): As.LaunchConfiguration {
  return (
    account.launchConfigurations.get(name) ??
    refuse(
      invalid(`Launch configuration name not found - A launch configuration with the name: ${name} does not exist`),
    )
  );
}

/** What the group would launch now. It throws when the template, image or parameter has gone. */
export function nextLaunch(
  account: Account,
  group: Group,
  instanceType = account.interference.get(group.name)?.instanceType,
): { spec: LaunchSpec; source: MemberSource } {
  const { LaunchConfigurationName, MixedInstancesPolicy } = group.source;
  if (LaunchConfigurationName !== undefined) {
    const {
      ImageId = '',
      InstanceType = '',
      UserData = '',
      SpotPrice,
    } = findConfiguration(account, LaunchConfigurationName);
    const image = checkImage(account, ImageId);
    return {
      spec: { image, instanceType: InstanceType, userData: UserData, spot: Boolean(SpotPrice), tags: new Map() },
      source: { LaunchConfigurationName },
    };
  }
  const override = overrideOf(group.source, instanceType);
  const specification = templateOf(group.source, instanceType);
  const template = findTemplate(account, specification);
  const version = findVersion(template, specification.Version);
  const data = { ...version.data, ImageId: override?.ImageId ?? version.data.ImageId };
  const spec = specFromTemplate(account, template, { ...version, data });
  spec.instanceType = override?.InstanceType ?? spec.instanceType;
  spec.spot ||= MixedInstancesPolicy?.InstancesDistribution?.OnDemandPercentageAboveBaseCapacity === 0;
  return {
    spec,
    source: {
      LaunchTemplate: { ...specification, Version: String(version.number) },
      ImageId: override?.ImageId,
      namedVersion: specification.Version,
    },
  };
}

function overrideOf(source: LaunchSource, instanceType?: string): As.LaunchTemplateOverrides | undefined {
  const overrides = source.MixedInstancesPolicy?.LaunchTemplate?.Overrides ?? [];
  return overrides.find(({ InstanceType }) => InstanceType === instanceType) ?? overrides[0];
}

/** Under a mixed instances policy it is the template of this instance type, or else that of the first override. */
export function templateOf(source: LaunchSource, instanceType?: string): As.LaunchTemplateSpecification {
  return (
    source.LaunchTemplate ??
    overrideOf(source, instanceType)?.LaunchTemplateSpecification ??
    source.MixedInstancesPolicy?.LaunchTemplate?.LaunchTemplateSpecification ??
    {}
  );
}

/** Lower is older: another configuration or template comes first, then the versions of the current one. */
export function sourceAge(group: Group, { source }: Member): number {
  if (source.LaunchConfigurationName)
    return source.LaunchConfigurationName === group.source.LaunchConfigurationName ? 1 : 0;
  const { LaunchTemplateId, Version } = source.LaunchTemplate ?? {};
  return LaunchTemplateId && LaunchTemplateId === templateOf(group.source).LaunchTemplateId ? Number(Version) : 0;
}
