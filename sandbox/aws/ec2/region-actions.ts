import type * as Ec2 from '@aws-sdk/client-ec2';
import { ACCOUNT, subnetOf, VPC_ID } from '../names';
import type { Actions } from '../world';
import { given } from './input';
import { checkImage } from './templates';

/** What the region holds from the start: zones, one VPC with a subnet in each zone, and images. */
export const regionActions = {
  DescribeAvailabilityZones(world, input: Ec2.DescribeAvailabilityZonesRequest): Ec2.DescribeAvailabilityZonesResult {
    const zones = world.zones.filter((zone) => input.ZoneNames?.includes(zone) ?? true);
    return {
      AvailabilityZones: zones.map((ZoneName) => ({
        ZoneName,
        RegionName: world.region,
        State: 'available',
        ZoneType: 'availability-zone',
      })),
    };
  },

  DescribeVpcs(): Ec2.DescribeVpcsResult {
    return {
      Vpcs: [{ VpcId: VPC_ID, CidrBlock: '127.0.0.0/8', IsDefault: true, State: 'available', OwnerId: ACCOUNT }],
    };
  },

  DescribeSubnets(world, input: Ec2.DescribeSubnetsRequest): Ec2.DescribeSubnetsResult {
    const zones = world.zones.filter((zone) => input.SubnetIds?.includes(subnetOf(zone)) ?? true);
    return {
      Subnets: zones.map((zone) => ({
        SubnetId: subnetOf(zone),
        AvailabilityZone: zone,
        VpcId: VPC_ID,
        State: 'available',
      })),
    };
  },

  /** Without ids it lists the images that instances have used. */
  DescribeImages(world, input: Ec2.DescribeImagesRequest): Ec2.DescribeImagesResult {
    const used = [...world.machines.values()]
      .map(({ image }) => image)
      .filter((id) => !world.deregisteredImages.has(id));
    const ids = new Set(input.ImageIds?.length ? input.ImageIds.map((id) => checkImage(world, id)) : used);
    return {
      Images: [...ids].map((id) => ({
        ImageId: id,
        Name: id,
        State: 'available',
        OwnerId: ACCOUNT,
        Architecture: 'x86_64',
      })),
    };
  },

  DeregisterImage(world, input: Ec2.DeregisterImageRequest): void {
    world.deregisteredImages.add(checkImage(world, given(input.ImageId, 'ImageId')));
  },
} satisfies Actions;
