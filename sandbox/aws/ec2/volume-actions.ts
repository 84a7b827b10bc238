import type * as Ec2 from '@aws-sdk/client-ec2';
import { AwsError, refuse } from '../errors';
import { newId } from '../names';
import { page } from '../paging';
import { tagList } from '../tags';
import type { Actions, Account } from '../account';
import { applyFilters, given, tagsFor } from './input';
import { findMachines } from './instance-actions';
import type { Volume } from './state';

export const volumeActions = {
  CreateVolume(account, input: Ec2.CreateVolumeRequest): Ec2.Volume {
    const zone = given(input.AvailabilityZone, 'zone');
    if (!account.zones.includes(zone)) throw new AwsError('InvalidZone.NotFound', `The zone '${zone}' does not exist.`);
    const volume: Volume = {
      id: newId('vol'),
      zone,
      size: given(input.Size, 'size/snapshot'),
      type: input.VolumeType ?? 'gp2',
      created: new Date(),
      tags: tagsFor('volume', input.TagSpecifications),
      attachment: undefined,
    };
    account.volumes.set(volume.id, volume);
    return describeVolume(volume);
  },

  AttachVolume(account, input: Ec2.AttachVolumeRequest): Ec2.VolumeAttachment {
    const volume = findVolume(account, input.VolumeId);
    const instanceId = given(input.InstanceId, 'instance');
    const [machine] = findMachines(account, [instanceId]);
    if (volume.attachment) throw new AwsError('VolumeInUse', `${volume.id} is already attached to an instance`);
    if (machine?.state !== 'running' && machine?.state !== 'stopped') {
      throw new AwsError('IncorrectState', `Instance '${instanceId}' is not 'running'.`);
    }
    if (machine.zone !== volume.zone) {
      const message = `The volume '${volume.id}' is not in the same availability zone as instance '${instanceId}'`;
      throw new AwsError('InvalidVolume.ZoneMismatch', message);
    }
    volume.attachment = { instanceId, device: given(input.Device, 'device'), since: new Date() };
    return { ...describeAttachments(volume)[0], State: 'attaching' };
  },

  DetachVolume(account, input: Ec2.DetachVolumeRequest): Ec2.VolumeAttachment {
    const volume = findVolume(account, input.VolumeId);
    const [attachment] = describeAttachments(volume);
    if (!attachment) throw new AwsError('IncorrectState', `Volume '${volume.id}' is in the 'available' state.`);
    volume.attachment = undefined;
    return { ...attachment, State: 'detaching' };
  },

  DescribeVolumes(account, input: Ec2.DescribeVolumesRequest): Ec2.DescribeVolumesResult {
    const named = input.VolumeIds?.length
      ? input.VolumeIds.map((id) => findVolume(account, id))
      : account.volumes.values();
    const found = applyFilters(named, input.Filters, {
      'volume-id': (volume) => volume.id,
      'availability-zone': (volume) => volume.zone,
      'attachment.instance-id': (volume) => volume.attachment?.instanceId,
      status: stateOf,
    });
    const [volumes, NextToken] = page(found, input.MaxResults ?? Infinity, input.NextToken, 'InvalidPaginationToken');
    return { Volumes: volumes.map(describeVolume), NextToken };
  },
} satisfies Actions;

function findVolume(account: Account, volumeId: string | undefined): Volume {
  const id = given(volumeId, 'volume');
  return (
    account.volumes.get(id) ?? refuse(new AwsError('InvalidVolume.NotFound', `The volume '${id}' does not exist.`))
  );
}

function stateOf(volume: Volume): Ec2.VolumeState {
  return volume.attachment ? 'in-use' : 'available';
}

function describeVolume(volume: Volume): Ec2.Volume {
  return {
    VolumeId: volume.id,
    AvailabilityZone: volume.zone,
    Size: volume.size,
    VolumeType: volume.type as Ec2.VolumeType,
    CreateTime: volume.created,
    State: stateOf(volume),
    Attachments: describeAttachments(volume),
    Tags: volume.tags.size > 0 ? tagList(volume.tags) : undefined,
  };
}

function describeAttachments({ id, attachment }: Volume): Ec2.VolumeAttachment[] {
  if (!attachment) return [];
  const { instanceId, device, since } = attachment;
  return [
    {
      VolumeId: id,
      InstanceId: instanceId,
      Device: device,
      AttachTime: since,
      State: 'attached',
      DeleteOnTermination: false,
    },
  ];
}
