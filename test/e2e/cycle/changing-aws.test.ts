import { useRig } from '../../support/rig';
import { migrateCases } from '../migrate/migrate.cases';
import { otherActorCases } from './other-actors.cases';
import { zoneCases } from './zones.cases';

const rig = useRig();

describe('other actors', () => otherActorCases(rig));
describe('zones', () => zoneCases(rig));
describe('migrations', () => migrateCases(rig));
