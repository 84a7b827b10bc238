import { randomUUID } from 'node:crypto';
import type * as As from '@aws-sdk/client-auto-scaling';
import { AwsError, required } from '../errors';
import { arn } from '../names';
import type { Actions } from '../account';
import { pageOf } from './describe';
import { findConfiguration } from './launch-source';

export const launchConfigurationActions = {
  CreateLaunchConfiguration(account, input: As.CreateLaunchConfigurationType): void {
    const name = required(input.LaunchConfigurationName, 'launchConfigurationName');
    if (account.launchConfigurations.has(name)) {
      const message = `Launch Configuration by this name already exists - A launch configuration already exists with the name ${name}`;
      throw new AwsError('AlreadyExists', message);
    }
    account.launchConfigurations.set(name, {
      ...input,
      LaunchConfigurationARN: arn(
        'autoscaling',
        account.region,
        `launchConfiguration:${randomUUID()}:launchConfigurationName/${name}`,
      ),
      ImageId: required(input.ImageId, 'imageId'),
      InstanceType: required(input.InstanceType, 'instanceType'),
      CreatedTime: new Date(),
    });
  },

  DescribeLaunchConfigurations(account, input: As.LaunchConfigurationNamesType): As.LaunchConfigurationsType {
    const { LaunchConfigurationNames: names = [] } = input;
    const found = [...account.launchConfigurations].filter(([name]) => names.length === 0 || names.includes(name));
    const [entries, NextToken] = pageOf(found, input, 50, 100);
    return { LaunchConfigurations: entries.map(([, configuration]) => configuration), NextToken };
  },

  DeleteLaunchConfiguration(account, input: As.LaunchConfigurationNameType): void {
    const name = required(input.LaunchConfigurationName, 'launchConfigurationName');
    findConfiguration(account, name);
    const user = [...account.groups.values()].find(({ source }) => source.LaunchConfigurationName === name);
    if (user) {
      const message = `Cannot delete launch configuration ${name} because it is attached to AutoScalingGroup ${user.name}`;
      throw new AwsError('ResourceInUse', message);
    }
    account.launchConfigurations.delete(name);
  },
} satisfies Actions;
