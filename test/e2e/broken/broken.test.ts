import { useRig } from '../../support/rig';
import { brakeCases, outageCases } from './brakes.cases';
import { replacingCases } from './replacing.cases';
import { startWebhook } from './support';

const settings = { NODEROLL_NOTIFY_BLOCKED_AFTER: '1s', NODEROLL_WEBHOOK_URL: '' };
const webhook = {};
beforeAll(async () => {
  Object.assign(webhook, await startWebhook());
  settings.NODEROLL_WEBHOOK_URL = webhook.url;
});
afterAll(() => webhook.close());
const rig = useRig(settings);

// These take in the whole cluster, so they go first, and one at a time.
describe('the whole cluster', () => outageCases(rig, webhook));

describe('group by group', () => {
  replacingCases(rig);
  brakeCases(rig, webhook);
});
