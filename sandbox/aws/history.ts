import type { World } from './world';

const LAG_MS = 1000;
const RESOLUTION_MS = 250;

type Snapshot = Pick<World, 'groups' | 'machines' | 'templates' | 'volumes'>;

/** The recent past of Auto Scaling and EC2, from which stale reads are answered. */
export class History {
  private snapshots: { at: number; state: Snapshot }[] = [];

  constructor(private readonly world: World) {}

  record(): void {
    const now = Date.now();
    if (now - (this.snapshots.at(-1)?.at ?? 0) < RESOLUTION_MS) return;
    const { groups, machines, templates, volumes } = this.world;
    this.snapshots = [...this.recent(), { at: now, state: structuredClone({ groups, machines, templates, volumes }) }];
  }

  /** The world as it was up to a second ago. Reads therefore always catch up, as AWS's do. */
  past(): World {
    return { ...this.world, ...this.recent()[0]?.state };
  }

  private recent() {
    return this.snapshots.filter(({ at }) => Date.now() - at <= LAG_MS);
  }
}
