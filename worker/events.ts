import { createHash } from 'node:crypto';
import type { InjectedSinks } from '@temporalio/worker';
import type { Cluster } from '../activities/clients/kubernetes/cluster';
import { failedWith } from '../activities/clients/kubernetes/transport';
import type { EventSinks, NodeEvent } from '../model/status/events';
import { hasEnded } from '../model/status/status';
import { reasonOf, truncate } from '../model/runtime/text';
import { countEvent, countPhase } from './metrics/counters';
import { startNotifiers } from './notify';
import type { ServiceContext } from './service';

const REMEMBERED = 1000;

/** Logs, counts and passes on what workflows announce. Sinks are not called on replay, and nothing waits for them. */
export function createSinks(context: ServiceContext): InjectedSinks<EventSinks> {
  const { clients, log } = context;
  // Temporal runs a workflow's last task again if news came in the meantime, and the task announces the same again.
  const heard = new Set<string>();
  const isRepeat = (...parts: string[]) => {
    if (heard.has(parts.join())) return true;
    heard.add(parts.join());
    const [oldest = ''] = heard;
    if (heard.size > REMEMBERED) heard.delete(oldest);
    return false;
  };
  return {
    events: {
      record: {
        fn: ({ workflowId, runId }, event) => {
          if (isRepeat(runId, event.reason, event.message)) return;
          const fields = {
            workflow: workflowId,
            node: event.node?.name,
            instance: event.instanceId,
            reason: event.reason,
          };
          log[event.reason.endsWith('Failed') ? 'warn' : 'info'](fields, event.message);
          countEvent(event);
          publish(clients.cluster, runId, event).catch((error: unknown) => {
            log.warn({ ...fields, error: reasonOf(error) }, 'A Kubernetes event could not be recorded');
          });
        },
      },
      phase: {
        fn: (info, change) => {
          const { phase, message, node } = change;
          if (hasEnded(phase) && isRepeat(info.runId, phase)) return;
          const fields = { workflow: info.workflowId, node: node?.name, instance: node?.instanceId, phase };
          log[phase === 'Failed' ? 'warn' : 'info'](fields, message);
          countPhase(change);
          if (change.kind === 'cycle') startNotifiers(context, info, change);
        },
      },
    },
  };
}

async function publish(
  cluster: Cluster,
  runId: string,
  { reason, message, instanceId, node }: NodeEvent,
): Promise<void> {
  const subject = node?.uid === undefined ? ((await cluster.nodes.view()).at(instanceId)[0] ?? node) : node;
  if (!subject) return;
  // A workflow task that is retried on another worker announces the same things. The same name makes them one event.
  const digest = createHash('sha256').update([runId, reason, message].join()).digest('hex').slice(0, 16);
  const now = new Date().toISOString();
  try {
    await cluster.api.send('POST', '/api/v1/namespaces/default/events', {
      metadata: { name: `${subject.name.slice(0, 200).replace(/[.-]+$/, '')}.${digest}` },
      involvedObject: { apiVersion: 'v1', kind: 'Node', name: subject.name, uid: subject.uid },
      reason,
      message: truncate(message, 1000),
      type: reason.endsWith('Failed') ? 'Warning' : 'Normal',
      source: { component: 'noderoll' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    });
  } catch (error) {
    if (!failedWith(error, 409)) throw error;
  }
}
