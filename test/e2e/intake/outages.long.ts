import { useRig } from '../../support/rig';
import { outageCases } from './outages.cases';
import { HOOK_SETTINGS } from './stage';

const rig = useRig(HOOK_SETTINGS);

describe('hooks through outages', () => outageCases(rig));
