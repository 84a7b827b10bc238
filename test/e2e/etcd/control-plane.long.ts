import { useRig } from '../../support/rig';
import { controlPlaneCases } from './control-plane.cases';
import { etcdSettings } from './real-etcd';

const settings = {};
const etcd = { port: 0 };

beforeAll(async () => {
  const chosen = await etcdSettings();
  etcd.port = chosen.port;
  Object.assign(settings, chosen.settings);
});
const rig = useRig(settings);

describe('a control plane', () => controlPlaneCases(rig, etcd));
