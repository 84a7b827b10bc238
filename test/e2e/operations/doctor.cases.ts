import { AWS_ACTIONS } from '../../../model/doctor/permissions';
import { renderChart, shippedPolicy } from '../../support/permissions';
import { noderoll, stageApart } from './support';

const ROLES = '/apis/rbac.authorization.k8s.io/v1/clusterroles';

/** A service account of its own, with the rules of the chart's roles. */
async function accountLikeTheCharts({ kube }, name) {
  const manifests = await renderChart({}, '--show-only', 'templates/rbac.yaml');
  const rules = manifests.flatMap((manifest) => manifest.rules ?? []);
  await kube.create(`/api/v1/namespaces/${name}/serviceaccounts`, { metadata: { name } });
  await kube.create(ROLES, { metadata: { name }, rules });
  await kube.create('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
    metadata: { name },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name },
    subjects: [{ kind: 'ServiceAccount', namespace: name, name }],
  });
  const { status } = await kube.create(`/api/v1/namespaces/${name}/serviceaccounts/${name}/token`, { spec: {} });
  return { token: status.token, rules };
}

export function doctorCases(rig) {
  test.concurrent(
    'doctor passes the shipped permissions, names each that is taken away, and changes nothing',
    async () => {
      const { sandbox } = rig;
      const stage = await stageApart(rig, 'examined', { nodes: 1 });
      const queueUrl = await sandbox.addQueue(stage.name);
      await sandbox.addHook(stage.name, { queueUrl });
      await sandbox.addTargetGroup({ name: stage.name, nodes: stage.nodes });
      await sandbox.addClassicBalancer({ name: stage.name, nodes: stage.nodes });
      const { token, rules } = await accountLikeTheCharts(sandbox, stage.name);
      const env = { NODEROLL_CLUSTER: stage.name, NODEROLL_QUEUE_URL: queueUrl };
      const worker = await rig.startWorker({ ...env, KUBECONFIG: sandbox.proxy.kubeconfig(stage.name, token) });
      const policy = shippedPolicy('worker', { cluster: stage.name, queue: stage.name });
      sandbox.aws.policy(worker.name, policy);
      const audit = await stage.audit();
      const examine = async () => {
        const { code, stdout } = await noderoll(rig, ['doctor', '--json'], env);
        const checks = JSON.parse(stdout);
        return { code, checks, amiss: checks.filter(({ result }) => result !== 'ok') };
      };

      const sound = await examine();
      expect(sound).toMatchObject({ code: 0, amiss: [] });
      expect(sound.checks.map(({ message }) => message)).toEqual(
        expect.arrayContaining([
          `${AWS_ACTIONS.length} actions passed IAM, with writes tried on examined`,
          'examined is served by hook noderoll-terminate',
        ]),
      );

      const without = (rule) => ({ ...rule, resources: rule.resources.filter((each) => each !== 'pods/eviction') });
      await sandbox.kube.patch(`${ROLES}/${stage.name}`, {
        rules: rules.map(without).filter((rule) => rule.resources[0]),
      });
      const denying = (Action) => ({ Statement: [...policy.Statement, { Effect: 'Deny', Action, Resource: '*' }] });
      sandbox.aws.policy(worker.name, denying('autoscaling:SetDesiredCapacity'));
      expect(await examine()).toMatchObject({
        code: 1,
        amiss: [
          {
            message: 'The worker may not create pods/eviction, needed for every cycle and drain',
            mend: 'Add to its ClusterRole: {apiGroups: [""], resources: [pods/eviction], verbs: [create]}',
          },
          { result: 'fault', message: 'AWS denies autoscaling:SetDesiredCapacity, needed for every cycle and drain' },
        ],
      });

      // Only the reads that find something to try the others on are left.
      const finders = /Describe(AutoScalingGroups|TargetGroups|LoadBalancers)$/;
      const actions = AWS_ACTIONS.map(({ action }) => action);
      const denied = async (allowed) => {
        sandbox.aws.policy(worker.name, allowed);
        return (await examine()).amiss.flatMap(({ message }) => /^AWS denies (\S+),/.exec(message)?.[1] ?? []);
      };
      expect(await denied(actions.filter((each) => finders.test(each)))).toEqual(
        actions.filter((each) => !finders.test(each)),
      );
      expect(await denied(actions.filter((each) => !finders.test(each)))).toEqual(
        actions.filter((each) => finders.test(each)),
      );

      await worker.kill();
      await audit.assert();
    },
  );

  test.concurrent('doctor says so when there is no worker, or no Temporal', async () => {
    const [unserved, unknown] = await Promise.all([
      noderoll(rig, ['doctor', '--cluster', 'unserved']),
      noderoll(rig, ['doctor', '--temporal-namespace', 'unknown']),
    ]);
    expect(unserved).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/FAULT +No worker.*\n +Start noderoll worker/),
    });
    expect(unknown).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/FAULT .*no namespace.*\n +Check TEMPORAL_NAMESPACE/),
    });
  });
}
