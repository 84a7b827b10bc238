import { z } from 'zod';
import { cycleNodeRequestSchema, nodeGroupSchema } from './schema';

/** For editors and linters. It has the usual spelling of each value, and leaves out the rules that span fields. */
export function requestJsonSchema(): Record<string, unknown> {
  const schema = z.union([cycleNodeRequestSchema, nodeGroupSchema]).meta({
    title: 'noderoll request',
    description: 'A CycleNodeRequest or a NodeGroup.',
  });
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
}
