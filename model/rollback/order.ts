import type { Pod } from '../clients/kubernetes';
import type { Selected } from '../cycle/selection';
import { isFinished } from '../retirement/pods';

/** The nodes that are not Ready, and then those with the most pods that are not. The rest keep their order. */
export function sickFirst(targets: Selected[], podsOn: (nodeName: string) => Pod[]): Selected[] {
  const harmOf = ({ name, unhealthy }: Selected) =>
    unhealthy
      ? Number.MAX_SAFE_INTEGER
      : podsOn(name).filter((pod) => !pod.ready && !pod.deletion && !isFinished(pod)).length;
  return targets
    .map((target) => ({ target, harm: harmOf(target) }))
    .sort((a, b) => b.harm - a.harm)
    .map(({ target }) => target);
}
