import type { KubeCall } from '../sandbox';
import type { AwsCall } from '../sandbox/aws';

export type Call = AwsCall | KubeCall;

interface Body {
  reason?: string;
  metadata?: { annotations?: Record<string, unknown> };
}

export const isMutating = (call: Call) =>
  'action' in call ? !/^(Describe|Get|List|Receive)/.test(call.action) : call.method !== 'GET';

/** What a call does, in words that are the same in every run: without names, ids or times. */
export function titleOf(call: Call): string {
  if ('action' in call) return call.action;
  const { reason, metadata } = (call.body ?? {}) as Body;
  if (call.path.endsWith('/events')) return `event ${reason ?? ''}`;
  if (call.path.endsWith('/eviction')) return 'evict';
  const marks = Object.entries(metadata?.annotations ?? {}).flatMap(([key, value]) =>
    key.startsWith('noderoll.dev/') ? `${value === null ? '-' : '+'}${key.replace('noderoll.dev/', '')}` : [],
  );
  return [call.method, call.path.includes('/pods/') ? 'pod' : 'node', ...marks].join(' ');
}

/** Such a call has changed nothing, and whether one is made, as one that meets a conflict, depends on timing. */
export const wasTurnedDown = (call: Call) => ('action' in call ? call.error !== null : (call.status ?? 0) >= 300);
