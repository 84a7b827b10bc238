import { whyNotReady } from '../../../model/cycle/readiness';
import { ANYWHERE, node } from '../fixtures';

test.each([
  ['a pod that its DaemonSet has yet to create', {}, ANYWHERE, /DaemonSet shop\/csi/],
  ['no DaemonSet that is for other nodes', {}, { ...ANYWHERE, nodeSelector: { gpu: 'yes' } }, undefined],
  [
    'a taint that the old nodes lack',
    { taints: [{ key: 'new', effect: 'NoSchedule' }] },
    ANYWHERE,
    /start-up taint new/,
  ],
  ['no taint that they have too', { taints: [{ key: 'dedicated', effect: 'NoSchedule' }] }, ANYWHERE, undefined],
])('a replacement waits for %s', (_, fields, placement, reason) => {
  const why = whyNotReady(node(fields), [], [{ namespace: 'shop', name: 'csi', uid: 'ds', placement }], ['dedicated']);
  expect(why).toEqual(reason && expect.stringMatching(reason));
});
