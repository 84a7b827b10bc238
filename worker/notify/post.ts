import { ApplicationFailure } from '@temporalio/common';
import { MINUTE, SECOND } from '../../model/runtime/duration';
import { fieldOf } from '../../model/status/interventions';

const TIMEOUT_MS = 10 * SECOND;

/** Only a code is ever quoted: an error's own message may hold the URL or the token. */
export const codeIn = (value: unknown) => (typeof value === 'string' && /^\w{1,60}$/.test(value) ? value : undefined);

export const undelivered = (message: string, options: { nonRetryable?: boolean; nextRetryDelay?: number } = {}) =>
  ApplicationFailure.create({ message, type: 'Undelivered', ...options });

/** Posts JSON to `whom`. It follows no redirect, which would take a secret somewhere else. */
export async function post(whom: string, url: string, body: object, headers: Record<string, string> = {}) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json; charset=utf-8', 'user-agent': 'noderoll', ...headers },
    body: JSON.stringify(body),
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: unknown) => {
    const code = codeIn(fieldOf(fieldOf(error, 'cause'), 'code')) ?? codeIn(fieldOf(error, 'name'));
    throw undelivered(`${whom} cannot be reached: ${code ?? 'no reason given'}`);
  });
  if (response.ok) return response;

  await response.body?.cancel();
  const { status } = response;
  const asked = Number(response.headers.get('retry-after')) * SECOND;
  throw undelivered(`${whom} answered ${status}`, {
    nonRetryable: status < 500 && status !== 408 && status !== 429,
    nextRetryDelay: asked > 0 ? Math.min(asked, 5 * MINUTE) : undefined,
  });
}
