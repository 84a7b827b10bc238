import { patched } from '@temporalio/workflow';

// A new field in a signal or in an activity's result is no substitute for a patch. During an upgrade a new worker may
// write the field and an old one ignore it, and the replay must then ignore it too.

/**
 * Every change to the commands that a workflow issues, with the last release that lacks it. A patch can go once no
 * workflow that this release started may still be running.
 */
const PATCHES = {
  /** Signals that came before their handlers were set are applied in the order in which they were sent. */
  signalsInOrder: '0.1.0',
  /** A signal that fails is sent again, unless its receiver has ended. */
  signalRetries: '0.1.0',
  /** Each owner of a pause lifts only its own. */
  holdsHaveOwners: '0.1.0',
  /** Retirements, and cycles that are paused or have not begun, continue as new. */
  continueWhileWaiting: '0.1.0',
  /** A pause or an abort interrupts a batch of joins. */
  interruptibleJoins: '0.1.0',
  /** A node's timeout and termination grace period count from its cordon. */
  clockStartsAtCordon: '0.1.0',
  /** A deadline ends the waits before the drain in time for the pods' grace, and skips no gate. */
  deadlineShortensWaits: '0.1.0',
  /** A second `drain` or `retire` of a node changes the first. */
  repeatedRequests: '0.1.0',
  /** A drain for a notice with no deadline times out, and can be paused and aborted. */
  stoppableNotices: '0.1.0',
  /** An activity that waits for long goes on as an idle one, which heartbeats rarely. */
  idleWaits: '0.1.0',
  /** A cycle confirms each change of a group, and notices a size that was set, removed tags and a deleted group. */
  changesByOthers: '0.1.0',
  /** Replacements are launched in their nodes' zones, or further ones until one lands there. */
  zonalLaunches: '0.1.0',
  /** Healing keeps the zones even, and attaches an instance again although the group has grown meanwhile. */
  thoroughHealing: '0.1.0',
  /** The signals `skip` and `force` take a node's name without its domain. */
  shortNodeNames: '0.1.0',
  /** A node that is empty at its deadline, and only still deregistering, has not missed it. */
  emptyInTime: '0.1.0',
  /** A schedule's check replaces broken nodes, and tells people when it cannot go on. */
  unattendedChecks: '0.1.0',
  /** Maintenance that is over stops being a cause. */
  maintenanceEnds: '0.1.0',
  /** A gate that fails ends the cycle before the turn starts any node. */
  gatesFailFirst: '0.1.0',
  /** A cycle with a canary reads the built-in health gate, and people are told of its failure. */
  healthGates: '0.1.0',
  /** A rollout can hold its cycle. */
  rolloutHolds: '0.1.0',
  /** A cycle that ends during its survey removes the tag of a current read that may have been cut short. */
  readTagRemoval: '0.1.0',
} as const;

/**
 * False while a history from before the change is replayed. Call it where the old and the new behaviour part, and never
 * in a query. The patches of one release share a marker, since each marker adds two events to every history.
 */
export const isPatched = (patch: keyof typeof PATCHES) => patched(`after-${PATCHES[patch]}`);
