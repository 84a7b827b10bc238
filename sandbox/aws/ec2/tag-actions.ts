import type * as Ec2 from '@aws-sdk/client-ec2';
import { AwsError, refuse } from '../errors';
import { addTags, toTags, type Tags } from '../tags';
import type { Actions, Account } from '../account';
import { badValue, given, stopIfDryRun } from './input';
import { findMachines } from './instance-actions';

export const ec2TagActions = {
  CreateTags(account, input: Ec2.CreateTagsRequest): void {
    const added = toTags(given(input.Tags, 'tagSet'));
    for (const [key, value] of added) {
      if (isReserved(key)) throw badValue("Tag keys starting with 'aws:' are reserved for internal use");
      if (key.length > 128) throw badValue('Tag key exceeds the maximum length of 128 characters');
      if (value.length > 256) throw badValue('Tag value exceeds the maximum length of 256 characters');
    }
    const resources = tagsOfResources(account, input.Resources);
    for (const tags of resources) {
      if ([...new Set([...tags.keys(), ...added.keys()])].filter((key) => !isReserved(key)).length > 50) {
        throw new AwsError('TagLimitExceeded', 'The maximum number of Tags for a resource has been reached.');
      }
    }
    stopIfDryRun(input);
    for (const tags of resources) addTags(tags, added);
  },

  /** A tag given with a value is deleted only if it has that value. With no tags given, all are deleted. */
  DeleteTags(account, input: Ec2.DeleteTagsRequest): void {
    const resources = tagsOfResources(account, input.Resources);
    stopIfDryRun(input);
    for (const tags of resources) {
      for (const [key, value] of tags) {
        const named = input.Tags?.some(({ Key, Value = value }) => Key === key && Value === value) ?? true;
        if (named && !isReserved(key)) tags.delete(key);
      }
    }
  },
} satisfies Actions;

function isReserved(key: string): boolean {
  return key.startsWith('aws:');
}

function tagsOfResources(account: Account, ids: string[] | undefined): Tags[] {
  return given(ids, 'resourceIdSet').map((id) => {
    const resource = id.startsWith('i-')
      ? findMachines(account, [id])[0]
      : (account.volumes.get(id) ?? account.templates.get(id));
    return resource?.tags ?? refuse(new AwsError('InvalidID', `The ID '${id}' is not valid`));
  });
}
