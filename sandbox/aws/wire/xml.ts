import { isDate } from 'node:util/types';

export interface Dialect {
  /** The element around each entry of a list. */
  item: string;
  element(field: string, parent: string): string;
}

export const QUERY_XML: Dialect = { item: 'member', element: (field) => field };

/** EC2's elements are the SDK's fields with a small first letter, except for these. */
const EC2_ELEMENTS: Record<string, string> = {
  Reservations: 'reservationSet',
  Instances: 'instancesSet',
  TerminatingInstances: 'instancesSet',
  InstanceStatuses: 'instanceStatusSet',
  Events: 'eventsSet',
  Tags: 'tagSet',
  Images: 'imagesSet',
  Volumes: 'volumeSet',
  Attachments: 'attachmentSet',
  Subnets: 'subnetSet',
  Vpcs: 'vpcSet',
  AvailabilityZones: 'availabilityZoneInfo',
  LaunchTemplateVersions: 'launchTemplateVersionSet',
  SuccessfullyDeletedLaunchTemplateVersions: 'successfullyDeletedLaunchTemplateVersionSet',
  UnsuccessfullyDeletedLaunchTemplateVersions: 'unsuccessfullyDeletedLaunchTemplateVersionSet',
  TagSpecifications: 'tagSpecificationSet',
  SecurityGroupIds: 'securityGroupIdSet',
  SecurityGroups: 'securityGroupSet',
  BlockDeviceMappings: 'blockDeviceMappingSet',
  NetworkInterfaces: 'networkInterfaceSet',
  'Instances.State': 'instanceState',
  'Images.State': 'imageState',
  'Images.OwnerId': 'imageOwnerId',
  'AvailabilityZones.State': 'zoneState',
  'Subnets.State': 'state',
  'Vpcs.State': 'state',
  State: 'status',
};

export const EC2_XML: Dialect = {
  item: 'item',
  element: (field, parent) =>
    EC2_ELEMENTS[`${parent}.${field}`] ?? EC2_ELEMENTS[field] ?? field.charAt(0).toLowerCase() + field.slice(1),
};

/** The content of the element that stands for `value`. Undefined fields are left out. */
export function toXml(value: unknown, dialect: Dialect, parent = ''): string {
  if (isDate(value)) return value.toISOString();
  if (Array.isArray(value)) return value.map((item) => wrap(dialect.item, toXml(item, dialect, parent))).join('');
  if (typeof value !== 'object' || value === null) {
    return String(value).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  }
  return Object.entries(value)
    .filter(([, content]) => content !== undefined)
    .map(([field, content]) => wrap(dialect.element(field, parent), toXml(content, dialect, field)))
    .join('');
}

export function xmlDocument(root: string, content: string, namespace?: string): string {
  return `<?xml version="1.0" encoding="UTF-8"?>\n<${root}${namespace ? ` xmlns="${namespace}"` : ''}>${content}</${root}>`;
}

function wrap(element: string, content: string): string {
  return `<${element}>${content}</${element}>`;
}
