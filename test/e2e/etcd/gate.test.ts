import { useRig } from '../../support/rig';
import { druidCases } from './druid.cases';

const rig = useRig();

describe('etcd under etcd-druid', () => druidCases(rig));
