import { AutoScaling } from '@aws-sdk/client-auto-scaling';
import { Fleet } from '../../../activities/clients/aws/fleet';
import { launchesOf } from '../../../activities/schedule/launches';
import { launchDrift } from '../../../model/schedule/drift';

const TEMPLATE = { LaunchTemplateId: 'lt-1', LaunchTemplateName: 'nodes', Version: '3' };

/** What a group with these overrides launches, when its template's image is `ami-template`. */
async function launchesWith(Overrides) {
  const MixedInstancesPolicy = { LaunchTemplate: { LaunchTemplateSpecification: TEMPLATE, Overrides } };
  const autoScaling = new AutoScaling({ region: 'us-east-1' });
  autoScaling.send = async () => ({ AutoScalingGroups: [{ AutoScalingGroupName: 'workers', MixedInstancesPolicy }] });
  const LaunchTemplateVersions = [{ VersionNumber: 3, LaunchTemplateData: { ImageId: 'ami-template' } }];
  const ec2 = { describeLaunchTemplateVersions: async () => ({ LaunchTemplateVersions }) };
  return (await launchesOf({ aws: { ec2 } }, await new Fleet({ autoScaling }).group('workers'))).launches;
}

const BY_TYPE = [{ InstanceType: 'm7g.large', ImageId: 'ami-arm' }, { InstanceType: 'm7i.large' }];
const BY_ATTRIBUTES = [
  { InstanceRequirements: {}, ImageId: 'ami-x86' },
  { InstanceRequirements: {}, ImageId: 'ami-arm' },
];

test.each([
  ["its override's image", BY_TYPE, 'm7g.large', 'ami-arm', false],
  ["the template's image, where its override has another", BY_TYPE, 'm7g.large', 'ami-template', true],
  ["the template's image, where its override has none", BY_TYPE, 'm7i.large', 'ami-template', false],
  ['the image of any override that names no type', BY_ATTRIBUTES, 'm7g.large', 'ami-arm', false],
  ['the image of none of them', BY_ATTRIBUTES, 'm7g.large', 'ami-old', true],
  ['any image, where its override names a parameter', [{ ImageId: 'resolve:ssm:/a' }], 'm7g.large', 'ami-old', false],
])('an instance with %s', async (_, overrides, instanceType, image, isStale) => {
  const member = { instanceType, source: { id: 'lt-1', version: '3' } };
  expect(launchDrift(member, { image, tags: {} }, await launchesWith(overrides)) !== undefined).toBe(isStale);
});
