import { z } from 'zod';
import { rolloutSchema } from './rollout';
import { cycleNodeRequestSchema, nodeGroupSchema } from './schema';
import { scheduleSchema } from './schedule-manifest';

/** For editors and linters. It has the usual spelling of each value, and leaves out the rules that span fields. */
export function requestJsonSchema(): Record<string, unknown> {
  const schema = z.union([cycleNodeRequestSchema, nodeGroupSchema]).meta({
    title: 'noderoll request',
    description: 'A CycleNodeRequest or a NodeGroup.',
  });
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
}

export function scheduleJsonSchema(): Record<string, unknown> {
  const schema = scheduleSchema.meta({ title: 'noderoll schedule', description: 'A Schedule.' });
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
}

export function rolloutJsonSchema(): Record<string, unknown> {
  const schema = rolloutSchema.meta({ title: 'noderoll rollout', description: 'A Rollout.' });
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
}
