import { isMapping } from '../runtime/mapping';
import { parseManifest } from './manifest';
import { parseScheduleManifest, type ScheduleManifest } from './schedule-manifest';
import { LAST_APPLIED, type Manifest } from './schema';

/** A custom resource, as the API server returns it. */
interface Stored {
  metadata?: { annotations?: Record<string, string> };
  spec?: unknown;
}

/** @throws InputError */
export function parseStored(resource: Stored): Manifest {
  return parseManifest({ ...resource, spec: withBlanks(resource.spec, lastAppliedSpec(resource)) });
}

/** @throws InputError */
export function parseStoredSchedule(resource: Stored): ScheduleManifest {
  return parseScheduleManifest({ ...resource, spec: withBlanks(resource.spec, lastAppliedSpec(resource)) });
}

function lastAppliedSpec({ metadata }: Stored): unknown {
  try {
    return (JSON.parse(metadata?.annotations?.[LAST_APPLIED] ?? '') as { spec?: unknown }).spec;
  } catch {
    return undefined;
  }
}

/** `kubectl apply` drops a field that was left blank, so that an empty `nodeNames:` would select every node. */
function withBlanks(stored: unknown, applied: unknown): unknown {
  if (!isMapping(stored) || !isMapping(applied)) return stored;
  return Object.fromEntries([
    ...Object.entries(applied).filter(([, value]) => value === null),
    ...Object.entries(stored).map(([key, value]) => [key, withBlanks(value, applied[key])] as const),
  ]);
}
