import { InvalidArgumentError } from 'commander';
import { commaList } from '../flags';

/** `1:10m,25%:30m:approve`. The request's schema checks the values. */
export function stepList(text: string): object[] {
  return commaList(text).map((step) => {
    const [, nodes, soak, approve] = /^([^:]+)(?::(?!approve$)([^:]+))?(:approve)?$/.exec(step) ?? [];
    if (!nodes)
      throw new InvalidArgumentError('Write each step as NODES, NODES:SOAK, NODES:approve or NODES:SOAK:approve.');
    return { nodes, soak, approve: approve ? true : undefined };
  });
}
