import type { Sandbox } from '../../sandbox';

export const GROUP = 'workers';
export const NODES = 9;
export const SHOP = 'three Deployments, a StatefulSet with zonal volumes, four disruption budgets and a DaemonSet';

export async function deployShop(sandbox: Sandbox): Promise<void> {
  const namespace = await sandbox.addNamespace('shop');
  const place = { namespace, group: GROUP };
  await Promise.all([
    sandbox.addDeployment({ ...place, name: 'storefront', replicas: 9 }),
    sandbox.addDeployment({ ...place, name: 'checkout', replicas: 6 }),
    sandbox.addDeployment({ ...place, name: 'search', replicas: 4 }),
    sandbox.addStatefulSet({ ...place, name: 'orders-db', replicas: 3, volumes: true }),
    sandbox.addDaemonSet({ namespace: 'kube-system', name: 'log-agent' }),
  ]);
  await Promise.all([
    sandbox.addBudget({ namespace, name: 'storefront', minAvailable: 7 }),
    sandbox.addBudget({ namespace, name: 'checkout', minAvailable: 5 }),
    sandbox.addBudget({ namespace, name: 'search', maxUnavailable: 1 }),
    sandbox.addBudget({ namespace, name: 'orders-db', maxUnavailable: 1 }),
  ]);
}

export const PAYMENTS =
  'The service payments has one replica, under a budget that allows no eviction. It is annotated for pod surge.';

export async function deployPayments(sandbox: Sandbox): Promise<void> {
  const payments = { namespace: await sandbox.addNamespace('shop'), name: 'payments' };
  const annotations = { 'noderoll.dev/surge': 'true' };
  await sandbox.addDeployment({ ...payments, group: GROUP, deployment: { annotations } });
  await Promise.all([sandbox.addBudget({ ...payments, minAvailable: 1 }), sandbox.addService(payments)]);
}
