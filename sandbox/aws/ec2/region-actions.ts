import type * as Ec2 from '@aws-sdk/client-ec2';
import { ACCOUNT_ID, subnetOf, VPC_ID, zoneIdOf } from '../names';
import type { Actions } from '../account';
import { given } from './input';
import { checkImage } from './templates';

/** What the region holds from the start: zones, one VPC with a subnet in each zone, and images. */
export const regionActions = {
  DescribeAvailabilityZones(account, input: Ec2.DescribeAvailabilityZonesRequest): Ec2.DescribeAvailabilityZonesResult {
    const zones = account.zones.filter((zone) => input.ZoneNames?.includes(zone) ?? true);
    return {
      AvailabilityZones: zones.map((ZoneName) => ({
        ZoneName,
        ZoneId: zoneIdOf(ZoneName),
        RegionName: account.region,
        State: 'available',
        ZoneType: 'availability-zone',
      })),
    };
  },

  DescribeVpcs(): Ec2.DescribeVpcsResult {
    return {
      Vpcs: [{ VpcId: VPC_ID, CidrBlock: '127.0.0.0/8', IsDefault: true, State: 'available', OwnerId: ACCOUNT_ID }],
    };
  },

  DescribeSubnets(account, input: Ec2.DescribeSubnetsRequest): Ec2.DescribeSubnetsResult {
    const zones = account.zones.filter((zone) => input.SubnetIds?.includes(subnetOf(zone)) ?? true);
    return {
      Subnets: zones.map((zone) => ({
        SubnetId: subnetOf(zone),
        AvailabilityZone: zone,
        VpcId: VPC_ID,
        DefaultForAz: true,
        State: 'available',
      })),
    };
  },

  /** Without ids it lists the images that instances have used, or those that the filter `image-id` names. */
  DescribeImages(account, input: Ec2.DescribeImagesRequest): Ec2.DescribeImagesResult {
    const filtered = input.Filters?.find(({ Name }) => Name === 'image-id')?.Values;
    const used = (filtered ?? [...account.machines.values()].map(({ image }) => image)).filter(
      (id) => id.startsWith('ami-') && !account.deregisteredImages.has(id),
    );
    const ids = new Set(input.ImageIds?.length ? input.ImageIds.map((id) => checkImage(account, id)) : used);
    return {
      Images: [...ids].map((id) => ({
        ImageId: id,
        Name: id,
        State: 'available',
        OwnerId: ACCOUNT_ID,
        Architecture: 'x86_64',
      })),
    };
  },

  DeregisterImage(account, input: Ec2.DeregisterImageRequest): void {
    account.deregisteredImages.add(checkImage(account, given(input.ImageId, 'ImageId')));
  },
} satisfies Actions;
