import { randomUUID } from 'node:crypto';
import type * as As from '@aws-sdk/client-auto-scaling';
import { AwsError, required } from '../errors';
import { arn } from '../names';
import type { Actions } from '../world';
import { pageOf } from './describe';
import { findConfiguration } from './launch-source';

export const launchConfigurationActions = {
  CreateLaunchConfiguration(world, input: As.CreateLaunchConfigurationType): void {
    const name = required(input.LaunchConfigurationName, 'launchConfigurationName');
    if (world.launchConfigurations.has(name)) {
      const message = `Launch Configuration by this name already exists - A launch configuration already exists with the name ${name}`;
      throw new AwsError('AlreadyExists', message);
    }
    world.launchConfigurations.set(name, {
      ...input,
      LaunchConfigurationARN: arn(
        'autoscaling',
        world.region,
        `launchConfiguration:${randomUUID()}:launchConfigurationName/${name}`,
      ),
      ImageId: required(input.ImageId, 'imageId'),
      InstanceType: required(input.InstanceType, 'instanceType'),
      CreatedTime: new Date(),
    });
  },

  DescribeLaunchConfigurations(world, input: As.LaunchConfigurationNamesType): As.LaunchConfigurationsType {
    const { LaunchConfigurationNames: names = [] } = input;
    const found = [...world.launchConfigurations].filter(([name]) => names.length === 0 || names.includes(name));
    const [entries, NextToken] = pageOf(found, input, 50, 100);
    return { LaunchConfigurations: entries.map(([, configuration]) => configuration), NextToken };
  },

  DeleteLaunchConfiguration(world, input: As.LaunchConfigurationNameType): void {
    const name = required(input.LaunchConfigurationName, 'launchConfigurationName');
    findConfiguration(world, name);
    const user = [...world.groups.values()].find(({ source }) => source.LaunchConfigurationName === name);
    if (user) {
      const message = `Cannot delete launch configuration ${name} because it is attached to AutoScalingGroup ${user.name}`;
      throw new AwsError('ResourceInUse', message);
    }
    world.launchConfigurations.delete(name);
  },
} satisfies Actions;
