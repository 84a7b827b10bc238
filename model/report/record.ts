import type { Batch } from '../rollback/origins';
import type { NodeStatus } from '../status/status';

/** An instance, and what it was launched from. What the history does not say is unset. */
export interface InstanceRecord {
  instanceId: string;
  /** Its Node's name. */
  name?: string;
  image?: string;
  /** The launch template's name, or its id. */
  template?: string;
  version?: number;
}

/** A node that a cycle has replaced, or is replacing. */
export interface Replacement {
  group?: string;
  old: InstanceRecord;
  /** Unset for a node that left by itself, and in a cycle that the first release ran. */
  new?: InstanceRecord;
  /** The old instance has gone. */
  done: boolean;
}

/** What a cycle's survey returns for the record alone. */
export interface SurveyRecord {
  /** What the targets were launched from. */
  origins?: Batch[];
  /** The names of the groups' launch templates, by id. */
  templates?: Record<string, string>;
}

/** What a cycle's activities have said of its instances. */
export interface Sightings {
  origins: Batch[];
  /** The names of launch templates and of Nodes, by template id and instance id. */
  names: Record<string, string | undefined>;
}

const KEPT = new Set(['Pending', 'Detached', 'Skipped', 'Failed']);

/** `nodes` are those that the cycle selected. */
export function replacementsOf(nodes: NodeStatus[], { origins, names }: Sightings): Replacement[] {
  const byInstance = new Map(origins.flatMap((batch) => batch.instances.map((id) => [id, batch] as const)));
  const recordOf = (instanceId: string, name = names[instanceId]): InstanceRecord => {
    const { image, template, version } = byInstance.get(instanceId) ?? {};
    return { instanceId, name, image, template: template && (names[template] ?? template), version };
  };
  return nodes
    .filter(({ phase }) => !KEPT.has(phase))
    .map(({ instanceId, name, group, phase, replacedBy }) => ({
      group,
      old: recordOf(instanceId, name),
      new: replacedBy === undefined ? undefined : recordOf(replacedBy),
      done: phase === 'Done' || phase === 'Settling',
    }));
}
