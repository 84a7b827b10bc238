import { cpus, totalmem } from 'node:os';
import { parseArgs } from 'node:util';
import { actions } from './actions';
import { cycle, recovery } from './cycle';
import { drain } from './drain';
import { exitWith } from './exit';
import { emptyHook, flood } from './flood';
import type { Figure } from './harness';
import { balancerCalls, hookLatency } from './hooks';
import { largest } from './largest';
import { autoscaler } from './peers/autoscaler';
import { peersCycle, peersFlood, peersHook, peersSpot } from './peers/compare';
import { findPeers, PEER_FLAGS, type PeerPaths } from './peers/paths';
import { podSurge } from './pod-surge';
import { manyPods } from './pods';
import { rehearsal } from './rehearsal';
import { largestToItsEnd, scale } from './scale';
import { surge } from './surge';

const BENCHMARKS: Record<string, (peers: PeerPaths) => Promise<Figure[]>> = {
  drain,
  cycle,
  recovery,
  surge,
  'pod-surge': podSurge,
  'empty-hook': emptyHook,
  'hook-latency': hookLatency,
  balancers: balancerCalls,
  flood,
  actions,
  rehearsal,
  scale,
  largest,
  'largest-whole': largestToItsEnd,
  'many-pods': manyPods,
  'peers-cycle': peersCycle,
  'peers-hook': peersHook,
  'peers-flood': peersFlood,
  'peers-spot': peersSpot,
  autoscaler,
};

const isMet = ({ value, target }: Figure) =>
  !target || ('atMost' in target ? value <= target.atMost : value >= target.atLeast);

function describe(figure: Figure): string {
  const { name, value, unit, target, detail } = figure;
  if (!target) return `       ${name}: ${value} ${unit}\n         ${detail}`;
  const wanted = 'atMost' in target ? `at most ${target.atMost}` : `at least ${target.atLeast}`;
  return `${isMet(figure) ? 'met   ' : 'MISSED'} ${name}: ${value} ${unit} (${wanted})\n         ${detail}`;
}

/** `npm run bench -- [--json] [--PEER PATH]... [NAME...]`. It exits 1 if a target is missed. */
async function main(): Promise<number> {
  const { values, positionals } = parseArgs({
    options: { json: { type: 'boolean' }, ...PEER_FLAGS },
    allowPositionals: true,
  });
  const unknown = positionals.filter((name) => !Object.hasOwn(BENCHMARKS, name));
  if (unknown.length > 0) {
    console.error(`No benchmark is named ${unknown.join(', ')}. Choose from: ${Object.keys(BENCHMARKS).join(', ')}`);
    return 2;
  }
  const peers = findPeers(values);
  const machine = `${cpus().length} cores (${cpus()[0]?.model ?? 'unknown'}), ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.versions.node}`;
  if (!values.json) console.log(machine);
  const figures: Figure[] = [];
  for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    console.error(`Running ${name}...`);
    const results = await benchmark(peers);
    figures.push(...results);
    if (!values.json) console.log(results.map(describe).join('\n'));
  }
  if (values.json)
    console.log(JSON.stringify({ machine, figures: figures.map((each) => ({ ...each, met: isMet(each) })) }, null, 2));
  return figures.every(isMet) ? 0 : 1;
}

void exitWith(main());
