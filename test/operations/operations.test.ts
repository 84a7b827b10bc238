import { useRig } from '../support/rig';
import { metricsCases } from './metrics.cases';
import { SERVES_METRICS } from './support';

const rig = useRig(SERVES_METRICS);

// Some cases start workers of their own, each for a cluster of another name.
beforeAll(() => void Object.assign(rig, { main: rig.worker }));

metricsCases(rig);
