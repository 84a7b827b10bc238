import { range } from 'es-toolkit/math/range';
import { useRig } from '../../support/rig';
import { agreementCases } from './agreement.cases';

// `SEEDS=17` runs one seed, and `SEEDS=201-400` others.
const [first, last = first] = (process.env.SEEDS ?? '1-200').split('-').map(Number);
const outcomes = {};

agreementCases(useRig(), range(first, last + 1), (outcome) => void (outcomes[outcome] = (outcomes[outcome] ?? 0) + 1));

afterAll(() => void process.stdout.write(`${JSON.stringify(outcomes)}\n`));
