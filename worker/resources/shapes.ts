import { z } from 'zod';

// What the worker writes on custom resources. The definitions in deploy/crds are generated from these.

const time = z.string().meta({ format: 'date-time' });

const cycleNode = z.object({
  name: z.string(),
  providerId: z.string(),
  nodeGroupName: z.string(),
});

const condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False']),
  reason: z.string(),
  lastTransitionTime: time,
});

/** The fields that Cyclops' own definition has. It drops any other. */
export const cyclopsStatusSchema = z.object({
  phase: z.string().describe("One of Cyclops' phases, or Aborted."),
  message: z.string().describe('What the cycle waits for, or how it ended.'),
  numNodesCycled: z.int().optional().describe('How many nodes are done.'),
  activeChildren: z.int().optional().describe('How many nodes are being retired.'),
  nodesToTerminate: z.array(cycleNode).optional().describe('The selected nodes; at most the first 500.'),
  nodesAvailable: z.array(cycleNode).optional().describe('Those not yet begun; at most the first 500.'),
  currentNodes: z.array(cycleNode).optional().describe('Those being retired; at most the first 500.'),
});

export const requestStatusSchema = cyclopsStatusSchema.extend({
  cycle: z.string().optional().describe('The id that noderoll status takes.'),
  rollback: z.string().optional().describe('The id of the rollback for which the cycle was stopped.'),
  progress: z.string().optional().describe('Nodes done, out of those selected.'),
  notes: z.array(z.string()).optional().describe('What could not be undone, and anything else worth knowing.'),
  conditions: z.array(condition).optional().describe('Finished, Successful and Paused, for kubectl wait.'),
});

export const nodeSpecSchema = z.object({
  nodeName: z.string(),
  cycleSettings: z.object({ method: z.string() }),
});

export const nodeStatusSchema = z.object({
  phase: z.string().describe("One of Cyclops' phases for a node."),
  message: z.string().describe('What holds the node up, or why it failed.'),
  currentNode: cycleNode,
  startedTimestamp: time.optional(),
  timeoutTimestamp: time.optional().describe('Unset while the cycle is paused.'),
});

export const groupStatusSchema = z.object({
  phase: z.enum(['Valid', 'Parked', 'Invalid']),
  message: z.string().describe('Why the NodeGroup cannot be cycled, if it cannot.'),
});

const verdict = z.object({
  name: z.string().describe('The NodeGroup.'),
  state: z.string(),
  message: z.string(),
  nodes: z.int().describe('How many of its nodes need replacing.'),
  cycle: z.string().optional().describe('The cycle that was started, is running or has failed.'),
  inTheWay: z.array(z.string()).optional().describe('Some of the nodes that keep it from going on.'),
});

export const scheduleStatusSchema = z.object({
  phase: z.enum(['Active', 'Paused', 'Degraded', 'Invalid']),
  message: z.string().describe('Why it is not Active.'),
  observedGeneration: z.int(),
  schedule: z.string().optional().describe("The Temporal Schedule's id."),
  lastCheckTime: time.optional(),
  nodeGroups: z.array(verdict).optional().describe('What the last check found; at most the first 100.'),
  broken: z.array(verdict).optional().describe('The same for broken nodes, in the NodeGroups that have opted in.'),
  warnings: z.array(z.string()).optional(),
  conditions: z.array(condition).describe('Ready, Paused and Degraded.'),
});

export type ScheduleStatus = z.output<typeof scheduleStatusSchema>;
export type CycleNode = z.output<typeof cycleNode>;
export type RequestStatus = z.output<typeof requestStatusSchema>;
export type NodeSpec = z.output<typeof nodeSpecSchema>;
export type NodeState = z.output<typeof nodeStatusSchema>;
export type GroupStatus = z.output<typeof groupStatusSchema>;
