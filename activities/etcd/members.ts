import { z } from 'zod';
import { fillEndpoint } from '../../model/checks';
import { SECOND } from '../../model/duration';
import type { Answer } from '../../model/etcd-control-plane';
import { truncate } from '../../model/text';
import { readTls } from '../checks/tls';
import type { Task } from '../task';
import { ask, NoAnswer, type Peer } from './http';

/** Longer than etcd itself takes to give up on a health check, so that "unhealthy" is not mistaken for silence. */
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

/** Asks the etcd member on a control-plane node about itself. */
export async function askMember(task: Task, endpoint: string, address: string | undefined): Promise<Answer> {
  if (address === undefined) return { is: 'silent', why: 'its node has no address' };
  const { etcdCaVariable: rootCA, etcdCrtVariable: crt, etcdKeyVariable: key, etcdServerName } = task.settings;
  const peer: Peer = {
    origin: fillEndpoint(endpoint, address),
    tls: readTls({ rootCA, crt, key }, process.env),
    serverName: etcdServerName,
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
    return { is: 'silent', why: error.message };
  }
  const id = status.header.member_id;
  const heard = { is: 'heard', id, leader: status.leader === id, clusterSize: 0 } as const;
  if (status.errors[0]) return { ...heard, problem: `reports ${truncate(status.errors[0], 200)}` };
  if (status.isLearner) return { ...heard, problem: 'is a learner, and has no vote yet' };
  try {
    // The health check reads through the quorum, so a member that passes has also caught up.
    const [{ health }, { members }] = await Promise.all([
      read('GET', '/health', healthSchema),
      read('POST', '/v3/cluster/member/list', listSchema),
    ]);
    return { ...heard, clusterSize: members.length, problem: health === 'true' ? undefined : 'is not healthy' };
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    return { ...heard, problem: `is not healthy: ${error.message}` };
  }
}
