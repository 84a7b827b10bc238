/** What this process's intake has done since it started. */
export interface IntakeCounts {
  /** Messages, redeliveries included. */
  received: number;
  /** Messages that could not be read. */
  unreadable: number;
  /** Notices that Temporal has taken. */
  accepted: number;
  /** Notices about an instance or a hook that is not ours. */
  rejected: number;
  /** Notices and messages that called for nothing: tests, late copies, the policy `ignore`. */
  ignored: number;
  /** Waiting hooks that the sweep handed to Temporal. */
  adopted: number;
  /** Nodes that this worker drained by itself. */
  drainsWithoutTemporal: number;
  heartbeats: number;
  failedHeartbeats: number;
  /** Now: messages that are received and not yet handled. */
  heldMessages: number;
  /** Now: hooks that are being kept alive. */
  heldHooks: number;
}

export const intakeCounts: IntakeCounts = {
  received: 0,
  unreadable: 0,
  accepted: 0,
  rejected: 0,
  ignored: 0,
  adopted: 0,
  drainsWithoutTemporal: 0,
  heartbeats: 0,
  failedHeartbeats: 0,
  heldMessages: 0,
  heldHooks: 0,
};
