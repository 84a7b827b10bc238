import { isRejection } from '../../activities/clients/aws/clients';
import type { Clients } from '../../activities/clients';
import { reasonOf } from '../../model/runtime/text';
import { awsCalls, evictions, kubernetesCalls } from './counters';

const EVICTION_RESULTS: Record<number, string> = { 200: 'evicted', 201: 'evicted', 404: 'gone', 429: 'blocked' };

export function countCalls({ aws, cluster }: Clients): void {
  const step = 'finalizeRequest';
  aws.autoScaling.middlewareStack.add(counting('autoscaling'), { step });
  aws.ec2.middlewareStack.add(counting('ec2'), { step });
  aws.elb.middlewareStack.add(counting('elasticloadbalancing'), { step });
  aws.elbv2.middlewareStack.add(counting('elasticloadbalancing'), { step });
  cluster.api.onCall = (method, path, code) => {
    kubernetesCalls.inc({ method, code });
    if (method === 'POST' && path.endsWith('/eviction')) evictions.inc({ result: EVICTION_RESULTS[code] ?? 'failed' });
  };
}

/** SDK middleware. It sits inside the one that retries, so each attempt counts. `onFault`: one worth a retry. */
export function counting(service: string, onFault?: (action: string, error: string) => unknown) {
  return <Args, Output>(next: (args: Args) => Promise<Output>, { commandName = '' }: { commandName?: string }) =>
    async (args: Args): Promise<Output> => {
      const action = `${service}:${commandName.replace(/Command$/, '')}`;
      try {
        const output = await next(args);
        awsCalls.inc({ action, result: 'ok' });
        return output;
      } catch (error) {
        awsCalls.inc({ action, result: error instanceof Error ? error.name : 'Error' });
        if (!isRejection(error)) onFault?.(action, reasonOf(error));
        throw error;
      }
    };
}
