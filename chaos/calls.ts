import type { KubeCall } from '../sandbox';
import type { AwsCall } from '../sandbox/aws';

export type Call = AwsCall | KubeCall;

interface Body {
  reason?: string;
  metadata?: { annotations?: Record<string, unknown>; labels?: Record<string, unknown> };
}

export const isMutating = (call: Call) =>
  'action' in call ? !/^(Describe|Get|List|Receive)/.test(call.action) : call.method !== 'GET';

/** Whether its parameters name one of these groups or instances. */
export function isAbout({ params }: AwsCall, names: string[]): boolean {
  const text = JSON.stringify(params);
  return names.some((name) => text.includes(`"${name}"`));
}

/** A worker writes this tag to tell a current read from a stale one. How often it does so depends on timing. */
export function isReadMarker(call: Call): boolean {
  const tags = 'action' in call ? (call.params.Tags as { Key: string }[] | undefined) : undefined;
  return tags?.every(({ Key }) => Key.startsWith('noderoll.dev/read')) ?? false;
}

/** What a call does, in words that are the same in every run: without names, ids or times. */
export function titleOf(call: Call): string {
  if ('action' in call) return isReadMarker(call) ? `${call.action} of the read marker` : call.action;
  const { reason, metadata } = (call.body ?? {}) as Body;
  if (call.path.endsWith('/events')) return `event ${reason ?? ''}`;
  if (call.path.endsWith('/eviction')) return 'evict';
  const marks = Object.entries(metadata?.annotations ?? {}).flatMap(([key, value]) =>
    key.startsWith('noderoll.dev/') ? `${value === null ? '-' : '+'}${key.replace('noderoll.dev/', '')}` : [],
  );
  if (metadata?.labels?.['pod-template-hash'] === null) return 'release pod';
  return [call.method, call.path.includes('/pods/') ? 'pod' : 'node', ...marks].join(' ');
}

/** Such a call has changed nothing, and whether one is made, as one that meets a conflict, depends on timing. */
export const wasTurnedDown = (call: Call) => ('action' in call ? call.error !== null : (call.status ?? 0) >= 300);
