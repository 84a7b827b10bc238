import { z } from 'zod';
import { fillEndpoint } from '../../model/checks/endpoint';
import { SECOND } from '../../model/runtime/duration';
import type { Answer } from '../../model/etcd/control-plane';
import { truncate } from '../../model/runtime/text';
import { readTls } from '../clients/http/tls';
import type { Task } from '../runtime/task';
import { ask, NoAnswer, type Peer } from './http';

/** Longer than etcd itself takes to give up on a health check, so that "unhealthy" is not mistaken for no answer. */
const TIMEOUT_MS = 8 * SECOND;

// Ids are 64-bit numbers, which etcd's JSON gives as text. It leaves out whatever is zero, false or empty.
const healthSchema = z.object({ health: z.string() });
const statusSchema = z.object({
  header: z.object({ member_id: z.string() }),
  leader: z.string().optional(),
  isLearner: z.boolean().optional(),
  errors: z.array(z.string()).default([]),
});
const listSchema = z.object({ members: z.array(z.unknown()) });

/** An etcd with an authority of its own has variables of its own: `ETCD_CA_CILIUM` beside `ETCD_CA`. */
function variableFor(etcd: string, shared: string | undefined): string | undefined {
  const own = shared && `${shared}_${etcd.toUpperCase().replace(/\W/g, '_')}`;
  return own && process.env[own] ? own : shared;
}

/** Asks the etcd member on a control-plane node about itself. */
export async function askMember(
  task: Task,
  { name, endpoint }: { name: string; endpoint: string },
  address: string | undefined,
): Promise<Answer> {
  if (address === undefined) return { is: 'unanswered', why: 'its node has no address' };
  const { etcdCaVariable, etcdCrtVariable, etcdKeyVariable, etcdServerName } = task.settings;
  const [rootCA, crt, key] = [etcdCaVariable, etcdCrtVariable, etcdKeyVariable].map((each) => variableFor(name, each));
  const peer: Peer = {
    origin: fillEndpoint(endpoint, address),
    tls: readTls({ rootCA, crt, key }, process.env),
    // kops' certificates bear no address of their node. Only the etcd's own authority would sign one for loopback.
    serverNames: etcdServerName ? [etcdServerName] : [address, '127.0.0.1'],
    timeoutMs: TIMEOUT_MS,
  };
  const read = async <T>(method: 'GET' | 'POST', path: string, schema: z.ZodType<T>) => {
    const { status, body } = await ask(peer, method, path, task.signal);
    try {
      return schema.parse(JSON.parse(body));
    } catch {
      throw new NoAnswer(`${path} answered ${status}, and not as etcd does`);
    }
  };

  let status: z.output<typeof statusSchema>;
  try {
    status = await read('POST', '/v3/maintenance/status', statusSchema);
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    const mend = `; a security group must let the workers reach port ${new URL(peer.origin).port}`;
    return { is: 'unanswered', why: error.message + (error.timedOut ? mend : '') };
  }
  const id = status.header.member_id;
  const answered = { is: 'answered', id, leader: status.leader === id, clusterSize: 0 } as const;
  if (status.errors[0]) return { ...answered, problem: `reports ${truncate(status.errors[0], 200)}` };
  if (status.isLearner) return { ...answered, problem: 'is a learner, and has no vote yet' };
  try {
    // The health check reads through the quorum, so a member that passes has also caught up.
    const [{ health }, { members }] = await Promise.all([
      read('GET', '/health', healthSchema),
      read('POST', '/v3/cluster/member/list', listSchema),
    ]);
    return { ...answered, clusterSize: members.length, problem: health === 'true' ? undefined : 'is not healthy' };
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    return { ...answered, problem: `is not healthy: ${error.message}` };
  }
}
