import type * as Ec2 from '@aws-sdk/client-ec2';
import { AwsError } from '../errors';
import { ACCOUNT_ID, newId, subnetOf, VPC_ID } from '../names';
import { page } from '../paging';
import { addTags, tagList } from '../tags';
import type { InstanceState } from '../types';
import type { Actions, Account } from '../account';
import { applyFilters, badValue, given, tagsFor, stopIfDryRun } from './input';
import { bootMachine, createMachine, stopMachine, terminateMachine } from './machines';
import { describeEvent } from './maintenance';
import type { Machine } from './state';
import { specFromData, findTemplate, findVersion, specFromTemplate } from './templates';

const STATE_CODES = { pending: 0, running: 16, 'shutting-down': 32, terminated: 48, stopping: 64, stopped: 80 };

export const instanceActions = {
  RunInstances(account, input: Ec2.RunInstancesRequest): Ec2.Reservation {
    const template = input.LaunchTemplate && findTemplate(account, input.LaunchTemplate);
    const { ImageId, InstanceType, UserData, InstanceMarketOptions } = input;
    const spec = template
      ? specFromTemplate(account, template, findVersion(template, input.LaunchTemplate?.Version))
      : specFromData(account, { ImageId, InstanceType, UserData, InstanceMarketOptions });
    addTags(spec.tags, tagsFor('instance', input.TagSpecifications));
    const zone =
      account.zones.find((candidate) => subnetOf(candidate) === input.SubnetId) ??
      input.Placement?.AvailabilityZone ??
      `${account.region}a`;
    if (!account.zones.includes(zone)) throw badValue(`Invalid availability zone: [${zone}]`);
    stopIfDryRun(input);

    const reservationId = newId('r');
    const machines = Array.from({ length: given(input.MaxCount, 'MaxCount') }, () =>
      createMachine(account, spec, zone),
    );
    for (const machine of machines) {
      machine.reservationId = reservationId;
      void bootMachine(account, machine);
    }
    return {
      ReservationId: reservationId,
      OwnerId: ACCOUNT_ID,
      Instances: machines.map((machine) => describeMachine(account, machine)),
    };
  },

  /** An unknown id fails the call; an unknown value of the `instance-id` filter does not. */
  DescribeInstances(account, input: Ec2.DescribeInstancesRequest): Ec2.DescribeInstancesResult {
    const { InstanceIds = [], MaxResults } = input;
    if (MaxResults !== undefined && InstanceIds.length > 0) {
      const message = 'The parameter instancesSet cannot be used with the parameter maxResults';
      throw new AwsError('InvalidParameterCombination', message);
    }
    if (MaxResults !== undefined && MaxResults < 5) {
      throw badValue(`Value ( ${MaxResults} ) for parameter maxResults is invalid. Expecting a value greater than 5.`);
    }
    const found = applyFilters(namedOrListed(account, input), input.Filters, {
      'instance-id': (machine) => machine.id,
      'instance-state-name': (machine) => machine.state,
      'instance-type': (machine) => machine.instanceType,
      'image-id': (machine) => machine.image,
      'availability-zone': (machine) => machine.zone,
      'private-dns-name': (machine) => machine.privateDnsName,
      'private-ip-address': (machine) => machine.privateIp,
      'vpc-id': () => VPC_ID,
    });
    const [machines, NextToken] = page(
      found,
      Math.min(MaxResults ?? 1000, 1000),
      input.NextToken,
      'InvalidPaginationToken',
    );
    const reservations = new Map<string, Ec2.Instance[]>();
    for (const machine of machines) {
      reservations.set(machine.reservationId, [
        ...(reservations.get(machine.reservationId) ?? []),
        describeMachine(account, machine),
      ]);
    }
    return {
      Reservations: [...reservations].map(([ReservationId, Instances]) => ({
        ReservationId,
        OwnerId: ACCOUNT_ID,
        Instances,
      })),
      NextToken,
    };
  },

  DescribeInstanceStatus(account, input: Ec2.DescribeInstanceStatusRequest): Ec2.DescribeInstanceStatusResult {
    const shown = namedOrListed(account, input).filter(({ state }) => input.IncludeAllInstances || state === 'running');
    return {
      InstanceStatuses: shown.map(({ id, zone, state, scheduledEvents }) => ({
        InstanceId: id,
        AvailabilityZone: zone,
        InstanceState: describeState(state),
        Events: scheduledEvents.map(describeEvent),
      })),
    };
  },

  /** It waits for no hook. A group notices the loss only through its health check. */
  StopInstances(account, input: Ec2.StopInstancesRequest): Ec2.StopInstancesResult {
    if (!input.InstanceIds?.length) throw new AwsError('InvalidParameterCombination', 'No instances specified');
    const machines = findMachines(account, input.InstanceIds);
    stopIfDryRun(input);
    const wrong = machines.find(({ state }) => !/^(running|stopping|stopped)$/.test(state));
    if (wrong) {
      throw new AwsError(
        'IncorrectInstanceState',
        `This instance '${wrong.id}' is not in a state from which it can be stopped.`,
      );
    }
    return {
      StoppingInstances: machines.map((machine) => {
        const PreviousState = describeState(machine.state);
        void stopMachine(account, machine, 'ec2-stop');
        return { InstanceId: machine.id, PreviousState, CurrentState: describeState(machine.state) };
      }),
    };
  },

  TerminateInstances(account, input: Ec2.TerminateInstancesRequest): Ec2.TerminateInstancesResult {
    if (!input.InstanceIds?.length) throw new AwsError('InvalidParameterCombination', 'No instances specified');
    const machines = findMachines(account, input.InstanceIds);
    stopIfDryRun(input);
    return {
      TerminatingInstances: machines.map((machine) => {
        const PreviousState = describeState(machine.state);
        void terminateMachine(account, machine, 'ec2-terminate');
        return { InstanceId: machine.id, PreviousState, CurrentState: describeState(machine.state) };
      }),
    };
  },
} satisfies Actions;

/** A hidden instance is found by its id, but not by a filter on that id. */
function namedOrListed(account: Account, input: { InstanceIds?: string[]; IncludeManagedResources?: boolean }) {
  if (input.InstanceIds?.length) return findMachines(account, input.InstanceIds);
  return [...account.machines.values()].filter((each) => input.IncludeManagedResources || !isHidden(account, each));
}

function isHidden(account: Account, { lastGroup = '' }: Machine): boolean {
  return account.interference.get(lastGroup)?.hidden === true;
}

export function findMachines(account: Account, ids: string[]): Machine[] {
  const malformed = ids.find((id) => !/^i-([0-9a-f]{8}|[0-9a-f]{17})$/.test(id));
  if (malformed !== undefined) throw new AwsError('InvalidInstanceID.Malformed', `Invalid id: "${malformed}"`);
  const missing = ids.filter((id) => !account.machines.has(id));
  if (missing.length > 0) {
    const subject = missing.length === 1 ? `ID '${missing.join()}' does` : `IDs '${missing.join(', ')}' do`;
    throw new AwsError('InvalidInstanceID.NotFound', `The instance ${subject} not exist`);
  }
  return [...new Set(ids)].flatMap((id) => account.machines.get(id) ?? []);
}

function describeState(Name: InstanceState): Ec2.InstanceState {
  return { Code: STATE_CODES[Name], Name };
}

function describeMachine(account: Account, machine: Machine): Ec2.Instance {
  // A terminated instance has given up its network interface, and with it all that places it in a VPC.
  const network =
    machine.state === 'terminated'
      ? { PrivateDnsName: '' }
      : {
          PrivateDnsName: machine.privateDnsName,
          PrivateIpAddress: machine.privateIp,
          SubnetId: subnetOf(machine.zone),
          VpcId: VPC_ID,
        };
  return {
    InstanceId: machine.id,
    ImageId: machine.image,
    InstanceType: machine.instanceType as Ec2._InstanceType,
    InstanceLifecycle: machine.spot ? 'spot' : undefined,
    LaunchTime: machine.launched,
    Placement: { AvailabilityZone: machine.zone, Tenancy: 'default' },
    State: describeState(machine.state),
    Tags: machine.tags.size > 0 ? tagList(machine.tags) : undefined,
    Operator: isHidden(account, machine)
      ? { Managed: true, Principal: 'eks.amazonaws.com', HiddenByDefault: true }
      : { Managed: false },
    ...network,
  };
}
