import type { Node } from '../clients/kubernetes';
import { SHIELDED_BY } from '../retirement/marks';
import { formatDuration, SECOND } from '../runtime/duration';
import type { BrokenNodePolicy } from './policy';

/** As a Node's annotation or label, or an instance's tag: it is never replaced for being broken. */
export const OPT_OUT = 'noderoll.dev/do-not-replace-unhealthy';

/** A kubelet registers its Node as not Ready, by its own clock. */
const REGISTRATION_MS = 10 * SECOND;

/** A Node, or an instance in service that has none. */
export interface Host {
  /** The Node's name, or else the instance's id. */
  name: string;
  instanceId?: string;
  group?: string;
  zone?: string;
  node?: Node;
  /** When the Node was created, or else when the instance came into service. */
  startedAt: number;
  /** Why it may not be replaced for being broken. */
  optOut?: string;
}

export interface Symptom {
  /** A condition and its status, as in `Ready=Unknown`. Unset for an instance that has no Node. */
  condition?: string;
  since: number;
  /** From then on the node is broken. Until then it only looks broken, which counts toward the brakes. */
  brokenAt: number;
  /** No kubelet answers for it, so no pod can be evicted from it. */
  dead: boolean;
}

export interface Diagnosis extends Host {
  symptom?: Symptom;
  /** It is too new to be judged. */
  starting?: boolean;
}

export function diagnose(host: Host, { conditions, joinMs }: BrokenNodePolicy, now: number): Diagnosis {
  const { node, startedAt } = host;
  const joinsBy = startedAt + joinMs;
  if (!node) {
    return now < joinsBy
      ? { ...host, starting: true }
      : { ...host, symptom: { since: startedAt, brokenAt: joinsBy, dead: true } };
  }
  const ready = node.conditions?.find(({ type }) => type === 'Ready');
  const wasNeverReady = !ready || (ready.status === 'False' && ready.since <= startedAt + REGISTRATION_MS);
  if (wasNeverReady && now < joinsBy) return { ...host, starting: true };

  const symptoms = conditions.flatMap(({ type, status, afterMs }): Symptom[] => {
    const since = node.conditions?.find((each) => each.type === type && each.status === status)?.since;
    const dead = type === 'Ready' && status === 'Unknown';
    return since === undefined ? [] : [{ condition: `${type}=${status}`, since, brokenAt: since + afterMs, dead }];
  });
  const [first] = symptoms.sort((a, b) => a.brokenAt - b.brokenAt);
  return { ...host, symptom: symptoms.find(({ dead, brokenAt }) => dead && now >= brokenAt) ?? first };
}

export const isBroken = ({ symptom }: Diagnosis, now: number) => symptom !== undefined && now >= symptom.brokenAt;

/** A cycle's extra instance must not make its group look larger, and so lift a brake. */
export const isCounted = ({ starting, symptom, node }: Diagnosis) =>
  !starting && (symptom !== undefined || !(SHIELDED_BY in (node?.annotations ?? {})));

export function describeSymptom({ condition, since }: Symptom, now: number): string {
  const time = formatDuration(now - since);
  return condition ? `${condition} for ${time}` : `no Node, ${time} after it came into service`;
}
