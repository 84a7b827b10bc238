import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startAws } from '../../../sandbox/aws';
import { freePort, LOOPBACK } from '../../../sandbox/processes/ports';
import { Supervisor } from '../../../sandbox/processes/supervisor';
import { findPrograms } from '../../../sandbox/programs';
import { startConformance } from '../conformance/command';
import { clientsFor } from './clients';
import { computeConversations } from './compute-conversations';
import { differences } from './differences';
import { enrolmentConversations } from './enrolment-conversations';

// Each conversation is held once with the simulator and once with moto. `note` records an answer, or the name of the
// error, under a label; the two records must be equal. Ids and times differ, so they are never noted.
const conversations = { ...computeConversations, ...enrolmentConversations };

const dir = mkdtempSync(join(tmpdir(), 'noderoll-moto-'));
const supervisor = new Supervisor(dir);
let aws;
let motoEndpoint;

beforeAll(async () => {
  const { moto_server: program } = await findPrograms(['moto_server']);
  const port = await freePort();
  motoEndpoint = `http://${LOOPBACK}:${port}`;
  const moto = supervisor.server({
    name: 'moto',
    program,
    args: ['--host', LOOPBACK, '--port', String(port)],
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    isReady: async () => (await fetch(`${motoEndpoint}/moto-api/`)).ok,
  });
  await moto.start();
  aws = await startAws({ bootMs: 10, shutdownMs: 10 });
}, 900_000);

afterAll(async () => {
  await Promise.all([aws?.close(), supervisor.close()]);
  rmSync(dir, { recursive: true });
});

async function transcript(conversation, endpoint) {
  const notes = {};
  await conversation(clientsFor(endpoint), async (label, answer) => {
    notes[label] = await Promise.resolve(answer).then(
      (value) => (value?.$metadata ? 'accepted' : value),
      (error) => {
        if (!error.$metadata?.httpStatusCode) throw error;
        return `refused: ${error.name}`;
      },
    );
  });
  return notes;
}

test.each(Object.keys(conversations))('the simulator and moto agree on %s', async (name) => {
  const ours = await transcript(conversations[name], aws.endpoint);
  const theirs = await transcript(conversations[name], motoEndpoint);
  for (const [, label, simulator, moto] of differences.filter(([conversation]) => conversation === name)) {
    // Another version of moto may be on PATH, and may have come to agree.
    expect([moto, simulator]).toContainEqual(theirs[label]);
    theirs[label] = simulator;
  }
  expect(ours).toEqual(theirs);
});

test('the conformance trials run against moto, and remove what they create', async () => {
  const line = '--yes --json --image ami-12c6146b instanceVersion jsonInGroupTag unknownIdInFilter';
  const { out } = await startConformance(motoEndpoint, line).ended;
  expect(JSON.parse(out)).toMatchObject(Array(3).fill({ verdict: 'holds', left: [] }));
  const { AutoScalingGroups } = await clientsFor(motoEndpoint).scaling.describeAutoScalingGroups({});
  expect(AutoScalingGroups.filter((group) => group.AutoScalingGroupName.includes('conformance'))).toEqual([]);
});
