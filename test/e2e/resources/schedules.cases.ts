import { stringify } from 'yaml';
import { BAD_IMAGE } from '../../../sandbox';
import { checkWith, cli, nodeGroup } from '../schedule/support';
import { kubectlOf } from './support';

const schedule = (name, spec) => ({
  ...{ apiVersion: 'noderoll.dev/v1', kind: 'Schedule', metadata: { name } },
  spec: { nodeGroups: [name], every: '2s', budget: '100%', ...spec },
});

export function scheduleCases(rig) {
  const apply = (manifests, flags = '') =>
    cli(rig, `schedule apply -f -${flags}`, { stdin: manifests.map((each) => stringify(each)).join('---\n') });
  const outcome = async (...args) => (await apply(...args)).stdout.trimEnd().split('\n').at(-1);
  const describeSchedule = (name) => rig.temporal.schedule.getHandle(`schedule/sandbox/${name}`).describe();

  test.concurrent(
    'a Schedule file applied twice changes nothing, and an edit keeps its failures and its pause',
    async () => {
      const stage = await rig.stage('in-git', { nodes: 1 });
      await rig.sandbox.publishImage('in-git', BAD_IMAGE);
      const file = (spec?) => [
        schedule('in-git', spec),
        nodeGroup('in-git', { cycleSettings: { scaleUpTimeout: '1s' } }),
      ];
      expect(await outcome(file(), ' --dry-run')).toBe('schedule/sandbox/in-git would be created');
      expect(await outcome(file())).toBe('schedule/sandbox/in-git created');
      await checkWith(rig, 'in-git', { 'in-git': 'halted' });
      const launches = stage.awsCalls('LaunchInstances').length;

      const { stdout: exported } = await cli(rig, 'schedule list in-git -o yaml');
      expect(await cli(rig, 'schedule apply -f -', { stdin: exported })).toMatchObject({
        stdout: expect.stringMatching(/ unchanged\n$/),
      });
      expect(await outcome(file())).toBe('schedule/sandbox/in-git unchanged');
      expect((await describeSchedule('in-git')).info.lastUpdatedAt).toBeUndefined();

      await rig.noderoll.schedules.pause('in-git', { reason: 'looking' });
      expect(await outcome(file({ every: '1s', canary: 0 }))).toMatch(
        /configured: every set to 1s, canary set to 0. It stays paused$/,
      );
      expect(await rig.noderoll.schedules.get('in-git')).toMatchObject({
        every: '1s',
        canary: 0,
        paused: true,
        note: expect.stringContaining('looking'),
      });
      await rig.noderoll.schedules.resume('in-git');
      const { verdicts } = await checkWith(rig, 'in-git', { 'in-git': 'halted' });
      expect([verdicts[0].message, stage.awsCalls('LaunchInstances').length]).toEqual([
        expect.stringContaining('after 1 failed cycle'),
        launches,
      ]);
      await rig.noderoll.schedules.delete('in-git');
    },
  );

  test.concurrent(
    'a Schedule resource takes a schedule over, follows edits, and takes it along when deleted',
    async () => {
      const [stage, kubectl] = [await rig.stage('owned', { nodes: 1 }), kubectlOf(rig.sandbox)];
      await rig.sandbox.kube.apply(nodeGroup('owned'));
      const statusWhen = (description, test) =>
        stage.until(description, async () => {
          const { status, metadata } = await rig.sandbox.kube.get('/apis/noderoll.dev/v1/schedules/owned');
          return status?.observedGeneration === metadata.generation && test(status) && status;
        });
      await rig.noderoll.schedules.create({ name: 'owned', nodeGroups: ['owned'], every: '2s' });

      await kubectl('apply -f -', (await cli(rig, 'schedule list owned -o yaml')).stdout);
      await kubectl('wait --for=condition=Ready nrsc/owned --timeout=120s');
      expect(await statusWhen('it has a check', ({ nodeGroups }) => nodeGroups)).toMatchObject({
        ...{ phase: 'Active', schedule: 'schedule/sandbox/owned', nodeGroups: [{ name: 'owned', state: 'current' }] },
      });
      const refused = { code: 2, stderr: expect.stringContaining('belongs to the resource') };
      expect([await apply([schedule('owned')]), await cli(rig, 'schedule delete owned')]).toMatchObject([
        refused,
        refused,
      ]);

      await kubectl('apply -f -', schedule('owned', { dry: true }));
      await statusWhen('the edit is applied', ({ phase }) => phase === 'Active');
      await kubectl('apply -f -', schedule('owned', { window: ['never'] }));
      const { message } = await statusWhen('the mistake is seen', ({ phase }) => phase === 'Invalid');
      expect(message).toContain('did you mean windows?');
      expect(await rig.noderoll.schedules.get('owned')).toMatchObject({ dry: true, budget: '100%' });

      await kubectl('delete nrsc/owned');
      await expect(rig.noderoll.schedules.get('owned')).rejects.toThrow('There is no schedule');
    },
  );
}
