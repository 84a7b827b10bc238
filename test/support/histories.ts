import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { version } from '../../package.json';

const FOLDER = join(__dirname, '..', 'histories');

/** What sets a history apart from others of its workflow type. */
function traitsOf({ events }) {
  const signals = events.flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? []);
  const got = (name, text = '') =>
    signals.some(
      ({ signalName, input }) => signalName === name && Buffer.from(input?.payloads?.[0]?.data ?? '').includes(text),
    );
  const ran = (name) => events.some((event) => event.activityTaskScheduledEventAttributes?.activityType.name === name);
  const traits = {
    paused: got('pause') || got('amend', '"paused":true'),
    aborted: got('abort') || got('amend', '"withdrawn":true'),
    cycled: got('join', '"kind":"cycle"'),
    hooked: got('join', '"kind":"hook"'),
    interrupted: got('join', '"kind":"interruption"'),
    gated: ran('readHealthGates'),
    zonal: ran('launchInZones'),
    unsurveyed: ran('removeReadTags'),
    migrated: ran('findHomelessPod') || ran('lowerMinimum'),
    pinned: ran('pinGroups'),
    fenced: ran('fenceNode'),
    carried: Boolean(events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId),
    continued: Boolean(events.at(-1).workflowExecutionContinuedAsNewEventAttributes),
    failed: Boolean(events.at(-1).workflowExecutionFailedEventAttributes),
  };
  return Object.keys(traits).filter((trait) => traits[trait]);
}

/** Nothing of the machine that recorded it. Replay reads none of this. */
function anonymous(key, value) {
  if (key === 'stackTrace') return undefined;
  if (typeof value !== 'string') return value;
  const text = key === 'data' ? Buffer.from(value, 'base64').toString('latin1') : value;
  const clean = text
    .replaceAll(`${userInfo().username}@${hostname()}`, 'user@host')
    .replaceAll(`@${hostname()}`, '@host');
  return key === 'data' ? Buffer.from(clean, 'latin1').toString('base64') : clean;
}

/** Under `npm run record`, saves one history of each kind that this version has none of yet. Those of earlier versions are never touched. */
export async function recordHistories(temporal, query?) {
  if (!process.env.RECORD_HISTORIES || !temporal) return;
  mkdirSync(join(FOLDER, version), { recursive: true });
  for await (const { workflowId, runId, type, historyLength } of temporal.workflow.list({ query })) {
    if (historyLength > 1500) continue;
    const history = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    const file = join(FOLDER, version, `${[type, ...traitsOf(history)].join('-')}.json.gz`);
    if (existsSync(file) || !history.events.some((event) => event.workflowTaskCompletedEventAttributes)) continue;
    writeFileSync(
      file,
      gzipSync(JSON.stringify({ workflowId, history: JSON.parse(historyToJSON(history), anonymous) })),
    );
  }
}

export function readHistories() {
  return readdirSync(FOLDER, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.json.gz'))
    .map((name) => ({ name, ...JSON.parse(gunzipSync(readFileSync(join(FOLDER, name))).toString()) }));
}
