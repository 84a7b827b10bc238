import { RefusedError } from '../../../client/errors';
import { planRollback } from '../../../client/rollback/rollback';
import { planRollbacks } from '../../../client/rollout/rollback';
import { statusWithStages } from '../../../client/rollout/status';

jest.mock('../../../client/rollback/rollback');
jest.mock('../../../client/rollout/status');
jest.mock('../../../client/rollout/clusters', () => ({
  inCluster: async (link, cluster, ask) => ({ cluster, value: await ask(link) }),
}));
jest.mock('../../../client/status/find', () => ({ describe: async (_, id) => !id.endsWith(':rollback') && {} }));
jest.mock('../../../client/status/status', () => ({
  statusOf: async () => ({ kind: 'cycle', progress: { total: 3 } }),
}));

const pins = async () => ({ groups: ['workers'] });
const onlyStops = async () => ({ groups: [] });
const isRefused = () => Promise.reject(new RefusedError('There is nothing to roll back'));

test.each([
  ['the latest try', { first: pins, second: pins }, 'second'],
  ['an earlier try, if the latest has claimed no group', { first: pins, second: onlyStops }, 'first'],
  ['an earlier try, if the latest cannot be rolled back', { first: pins, second: isRefused }, 'first'],
  ['the only try, even if that is merely stopped', { first: onlyStops }, 'first'],
])("a cluster's rollback is that of %s", async (_, plans, chosen) => {
  const cycles = Object.keys(plans).map((id) => ({ id }));
  statusWithStages.mockResolvedValue({ stages: [{ clusters: [{ name: 'eu', cycles }] }] });
  planRollback.mockImplementation((_, cycle) => plans[cycle]());

  expect(await planRollbacks({}, 'june')).toMatchObject([{ cluster: 'eu', value: { id: `${chosen}:rollback` } }]);
});
