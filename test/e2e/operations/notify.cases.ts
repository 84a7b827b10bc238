import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { Noderoll } from '../../../client';
import { endpointsOf, stageApart } from './support';

const TOKEN = 'xoxb-dummy-token';
const HOOK_SECRET = 'dummy-path-secret';
const MARKUP = '<!channel> *now* <https://example.com|here> & @here';
const AS_TEXT = '&lt;!channel&gt; *now* &lt;https://example.com|here&gt; &amp; @here';

/** Slack's two methods, and a webhook. `broken` holds the paths that fail, and how. */
async function startReceiver() {
  const calls = [];
  const broken = new Map();
  const server = createServer(async (request, response) => {
    const { url: path, headers } = request;
    const body = await json(request);
    const status = broken.get(path) ?? 200;
    const ts = `1700000000.${calls.push({ path, body, status, authorization: headers.authorization })}`;
    calls.at(-1).ts = ts;
    response.writeHead(status).end(JSON.stringify({ ok: true, channel: 'C0123', ts }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const got = (path) => calls.filter((call) => call.path === path && call.status === 200);
  return { url, calls, broken, got, close: () => server.close().closeAllConnections() };
}

export function notifyCases(rig) {
  test.concurrent('Slack, a webhook and the metrics follow a cycle past the death of its worker', async () => {
    const receiver = await startReceiver();
    const stage = await stageApart(rig, 'told', { zones: ['us-east-1a'] });
    const unblock = await Promise.all(stage.nodes.map((node, at) => stage.block(node, `held-${at}`)));
    const audit = await stage.audit();
    writeFileSync(join(rig.sandbox.dir, 'slack-token'), `${TOKEN}\n`);
    const hook = `/hook/${HOOK_SECRET}`;
    const env = {
      ...{ NODEROLL_CLUSTER: 'told', NODEROLL_QUEUE_URL: '', NODEROLL_NOTIFY_BLOCKED_AFTER: '1s' },
      ...{ NODEROLL_WEBHOOK_URL: receiver.url + hook, NODEROLL_SLACK_API_URL: `${receiver.url}/api` },
      ...{ SLACK_CHANNEL_ID: 'ops', CLUSTER_NAME: MARKUP, SLACK_BOT_USER_OAUTH_ACCESS_TOKEN: 'overridden' },
      SLACK_BOT_USER_OAUTH_ACCESS_TOKEN_FILE: join(rig.sandbox.dir, 'slack-token'),
    };
    const first = await rig.startWorker(env);
    const client = await Noderoll.connect({ env: rig.sandbox.env, cluster: 'told', timeoutMs: 30_000 });
    const posts = () => receiver.got('/api/chat.postMessage');
    const events = () => receiver.got(hook).map(({ body }) => body.event);
    const notifiersOf = async (id) => {
      const { raw } = await rig.temporal.workflow.getHandle(id).describe();
      const ids = ['slack', 'webhook'].map(
        (channel) => `notify/told/${channel}/${raw.workflowExecutionInfo.firstRunId}`,
      );
      return ids.map((each) => rig.temporal.workflow.getHandle(each));
    };
    try {
      // The webhook is down at first. That holds up neither the cycle nor Slack.
      receiver.broken.set(hook, 503);
      const { id } = await client.cycle({ name: 'told', groups: ['told'], concurrency: 1, canary: 1 });
      await stage.until('Slack has heard of the block', () => posts().length === 3);
      const [slack, webhook] = await notifiersOf(id);
      await stage.until('Temporal has that', async () => {
        const { pendingActivities } = (await slack.describe()).raw;
        return pendingActivities[0]?.activityType.name === 'awaitNews';
      });
      expect(events()).toEqual([]);
      const failures = await (await endpointsOf(rig, first)).samples();
      expect(failures['noderoll_notifications_total{channel="webhook",result="failed"}']).toBeGreaterThan(0);

      await first.kill();
      receiver.broken.clear();
      const second = await rig.startWorker(env);
      const { samplesWhen } = await endpointsOf(rig, second);
      const restarted = await samplesWhen((all) => all['noderoll_workflows_unanswered'] === 0);
      expect(restarted).toMatchObject({
        'noderoll_cycle_nodes{cycle="cycle/told/told",state="left"}': 2,
        'cyclops_cycle_node_requests_by_phase{phase="WaitingTermination",nodegroup="told"}': 1,
        'cyclops_cycle_node_status_by_phase{phase="DrainingPods"}': 1,
      });
      // To answer, the worker has replayed both workflows through all their phases.
      expect(Object.keys(restarted).filter((name) => name.startsWith('noderoll_phase_duration'))).toEqual([]);

      await stage.until('the webhook has heard of the block', () => events().includes('blocked'));
      await Promise.all(unblock.map((lift) => lift()));
      await stage.until('both ask for approval', () => events().includes('awaiting-approval') && posts().length === 4);
      await client.abort(id, { by: 'ana', reason: MARKUP });
      await Promise.all([slack.result(), webhook.result()]);

      expect(events()).toEqual(['started', 'blocked', 'awaiting-approval', 'finished']);
      expect(receiver.got(hook).at(-1).body).toMatchObject({
        cycle: { id, phase: 'Aborted', progress: { done: 1, total: 2 }, message: `Aborted by ana: ${MARKUP}` },
      });
      const [parent, ...thread] = posts();
      expect(parent).toMatchObject({ authorization: `Bearer ${TOKEN}`, body: { channel: 'ops', mrkdwn: false } });
      expect(thread.map(({ body }) => [body.thread_ts, body.mrkdwn, body.text])).toEqual([
        [parent.ts, false, 'cycle/told/told has started: 2 nodes of told'],
        [parent.ts, false, expect.stringMatching(/is blocked by told\/held-.*budget told\/held-\d needs 1/)],
        [parent.ts, false, expect.stringContaining('noderoll resume cycle/told/told')],
        [parent.ts, false, expect.stringContaining(`Aborted by ana: ${AS_TEXT}`)],
      ]);
      const updates = receiver.got('/api/chat.update').map(({ body }) => body);
      expect(new Set(updates.map(({ channel, ts }) => `${channel} ${ts}`))).toEqual(new Set([`C0123 ${parent.ts}`]));
      expect(updates.at(-1).attachments[0].blocks[0].fields).toEqual(
        expect.arrayContaining([
          { type: 'plain_text', emoji: false, text: 'Progress: 1/2 (50%)' },
          { type: 'plain_text', emoji: false, text: `Cluster: ${AS_TEXT}` },
        ]),
      );
      expect(JSON.stringify([...posts(), ...updates])).not.toMatch(/[<>]|"type":"mrkdwn"/);
      await samplesWhen((all) => all['noderoll_workflows_ended_total{kind="cycle",outcome="Aborted"}'] === 1);

      const histories = await Promise.all(
        [slack, webhook].map(async (each) => historyToJSON(await each.fetchHistory())),
      );
      const payloads = [...histories.join().matchAll(/"data":\s*"(.*?)"/g)].map(([, data]) => atob(data));
      expect(payloads.join()).toContain(parent.ts);
      expect([...histories, ...payloads, ...first.lines, ...second.lines].join()).not.toMatch(
        new RegExp(`${TOKEN}|${HOOK_SECRET}`),
      );

      // A cycle that is terminated cannot say so itself.
      await client.freeze();
      const doomed = await client.cycle({ name: 'doomed', groups: ['told'] });
      await stage.until('Slack has heard of it', () => posts().length > 5);
      await rig.temporal.workflow.getHandle(doomed.id).terminate();
      await Promise.all((await notifiersOf(doomed.id)).map((each) => each.result()));
      expect(receiver.got(hook).at(-1).body).toMatchObject({
        event: 'failed',
        text: expect.stringContaining('repair'),
      });
      expect(receiver.got('/api/chat.update').at(-1).body.attachments[0].color).toBe('#e52023');
      await client.repair();
      await second.kill();
    } finally {
      await client.close();
      receiver.close();
    }
    await audit.assert();
  });
}
