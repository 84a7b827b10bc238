import { planPass } from '../../../model/retirement/drain';
import { podsUnder } from '../../../model/retirement/pods';
import { NOW, rules } from '../fixtures';

/** One pass over the pods of node `old`. `elsewhere` are the cluster's other pods, and `ahead` the nodes that leave first. */
export function pass(pods, given = {}) {
  const { budgets = [], attempts = {}, unreachable = false, elsewhere = [], ahead = [], local = [], ...more } = given;
  const {
    startedAt = NOW,
    keptSince = {},
    firstSeen = pods.map(({ uid }) => uid),
    peers,
    surge,
    surges = {},
    ...drain
  } = more;
  const all = [...pods, ...elsewhere];
  return planPass(rules(drain), {
    ...{ now: NOW, pods, budgets, unreachable },
    limits: { stuckPodMs: 60_000, unreachableMs: 30_000 },
    memory: {
      startedAt,
      attempts: new Map(Object.entries(attempts)),
      firstSeen: new Set(firstSeen),
      keptSince: new Map(Object.entries(keptSince)),
      surges: new Map(Object.entries(surges)),
    },
    podsOf: (uid) => all.filter(({ owner }) => owner?.uid === uid),
    covered: (budget) => podsUnder(budget, all),
    leavesFirst: (nodeName) => ahead.includes(nodeName),
    peers: peers && { has: (nodeName) => peers.includes(nodeName), since: startedAt },
    localVolumesOf: () => local,
    surge,
  });
}
