import { useRig } from '../../support/rig';
import { doctorCases } from './doctor.cases';
import { metricsCases } from './metrics.cases';
import { notifyCases } from './notify.cases';
import { repairCases } from './repair.cases';
import { SERVES_METRICS } from './support';

// The limit makes cycles continue as new, which reports and notifiers have to follow.
const rig = useRig({ ...SERVES_METRICS, NODEROLL_HISTORY_LIMIT: '100' });

// Some cases start workers of their own, each for a cluster of another name.
beforeAll(() => void Object.assign(rig, { main: rig.worker }));

notifyCases(rig);
repairCases(rig);
doctorCases(rig);
metricsCases(rig);
