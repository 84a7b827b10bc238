// Run by `npm run test:browser`, so that `npm test` needs no browser.
import { chromium } from 'playwright-core';
import { executablesIn } from '../../../sandbox/programs/search';
import { useRig } from '../../support/rig';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const [executablePath] = NAMES.flatMap((name) => executablesIn(process.env.PATH, name));
if (!executablePath) throw new Error(`This test needs one of ${NAMES.join(', ')} on PATH`);

const rig = useRig({}, { ui: true, scenario: { groups: [] } });
let browser;

afterAll(() => browser?.close());

test('an operator finds a cycle by its group, reads its progress, and pauses it', async () => {
  const { sandbox, noderoll } = rig;
  // In one zone, nodes go in the order of the plan.
  const [stage, other] = await Promise.all([
    rig.stage('workers', { nodes: 5, zones: ['us-east-1a'] }),
    rig.stage('batch', { nodes: 1 }),
  ]);
  const { nodes: order } = await noderoll.plan({ groups: ['workers'] });
  const held = stage.nodes.find(({ name }) => name === order[2].name);
  const unblock = await stage.block(held, 'checkout');
  const audits = await Promise.all([stage.audit(), other.audit()]);
  const [id, otherId] = await Promise.all([stage.start({ name: 'new-image' }), other.start()]);
  browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1920, height: 820 }, timezoneId: 'UTC' });
  await page.route(
    ({ origin }) => origin !== sandbox.temporal.uiUrl,
    (route) => route.abort(),
  );
  await stage.statusWhen(id, ({ nodes, progress }) => progress.done === 2 && nodes.some(({ blocked }) => blocked));

  const query = encodeURIComponent('NoderollGroup = "workers"');
  await page.goto(`${sandbox.temporal.uiUrl}/namespaces/default/workflows?query=${query}`);
  const link = (name) => page.getByRole('link', { name, exact: true });
  await link(id).waitFor();
  expect(await link(otherId).count()).toBe(0);
  await link(id).click();

  await page.getByRole('tab', { name: 'User Metadata' }).click();
  const details = page.frameLocator('iframe[src*="replaced"]').locator('body');
  await details.getByText('2 of 5 nodes replaced').waitFor();
  const text = await details.innerText();
  expect(text).toContain(held.name);
  expect(text).toContain('budget workers/checkout needs 1 healthy pod');
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  await page.getByRole('button', { name: 'More Actions' }).click();
  await page.getByRole('menuitem', { name: 'Send a Signal' }).click();
  const dialog = page.getByRole('dialog', { name: 'Send a Signal' });
  await dialog.getByRole('button', { name: 'Select a signal' }).click();
  await dialog.getByRole('option', { name: /^pause/ }).click();
  await dialog.getByRole('button', { name: 'Submit' }).click();
  await stage.statusWhen(id, ({ paused }) => paused);
  await page.reload();
  await details.getByText(', paused').waitFor();

  await Promise.all([unblock(), noderoll.resume(id)]);
  expect([(await stage.result(id)).phase, (await other.result(otherId)).phase]).toEqual(['Successful', 'Successful']);
  await Promise.all(audits.map((audit) => audit.assert()));
});
