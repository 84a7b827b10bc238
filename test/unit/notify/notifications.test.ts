import { digestOf, notificationsOf } from '../../../model/notify/notifications';

test('a blocked node is told of only once it is overdue, and not during a pause', () => {
  const node = { name: 'a', blocked: true, since: new Date(0).toISOString(), waitingFor: ['a budget'] };
  const status = { id: 'c', phase: 'WaitingTermination', message: '', groups: [], progress: {}, nodes: [node] };
  const events = (now, paused) =>
    notificationsOf(digestOf({ ...status, paused }, { now, patienceMs: 100 })).map(({ event }) => event);
  expect([events(99, false), events(100, false), events(100, true)]).toEqual([
    ['started'],
    ['started', 'blocked'],
    ['started'],
  ]);
});
