import { useRig } from '../../support/rig';
import { chartCases } from './chart.cases';
import { temporalCases } from './temporal.cases';

const rig = useRig();

chartCases(rig);
temporalCases(rig);
