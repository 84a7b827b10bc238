import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { escapeRegExp } from 'es-toolkit/string/escapeRegExp';
import { exitWith } from '../../bench/exit';
import { ProjectCopy } from './copy';
import { PLANTED_FAULTS, type PlantedFault } from './faults';

interface JestReport {
  testResults: { assertionResults: { failureMessages: string[] }[] }[];
}

/** What the fault's test says against it. Empty if the test passes. */
async function failureOf(copy: ProjectCopy, { test: [file, name] }: PlantedFault): Promise<string> {
  const report = join(copy.dir, 'report.json');
  await rm(report, { force: true });
  const jest = ['node_modules/jest/bin/jest.js', '--runInBand', '--forceExit', '--json', '--outputFile', report];
  const chosen = ['--testMatch', `**/test/${file}`, '--testNamePattern', escapeRegExp(name)];
  await copy.node(...jest, ...chosen).catch(() => undefined);
  const { testResults } = JSON.parse(await readFile(report, 'utf8')) as JestReport;
  const messages = testResults.flatMap((each) => each.assertionResults).flatMap((each) => each.failureMessages);
  return stripVTControlCharacters(messages.join('\n')).replace(/\n +at .*/g, '');
}

/** `npm run check:faults -- [NAME...]`. It exits 1 unless each fault is caught as it should be. */
async function main(): Promise<number> {
  const names = process.argv.slice(2);
  const unknown = names.filter((name) => !Object.hasOwn(PLANTED_FAULTS, name));
  if (unknown.length > 0) {
    console.error(`No fault is named ${unknown.join(', ')}. Choose from: ${Object.keys(PLANTED_FAULTS).join(', ')}`);
    return 2;
  }
  const chosen = Object.entries(PLANTED_FAULTS).filter(([name]) => names.length === 0 || names.includes(name));
  const copy = await ProjectCopy.create();
  let caught = 0;
  try {
    for (const [name, fault] of chosen) {
      const failure = await copy.withFault(fault, () => failureOf(copy, fault));
      const isCaught = fault.caughtAs.test(failure);
      console.log(`${isCaught ? 'caught' : 'MISSED'} ${name}. ${fault.breaks}`);
      if (isCaught) caught += 1;
      else
        console.log(failure ? `Its test fails, but not as ${String(fault.caughtAs)}:\n${failure}` : 'Its test passes.');
    }
  } finally {
    await copy.remove();
  }
  console.log(`${caught} of ${chosen.length} faults were caught`);
  return caught === chosen.length ? 0 : 1;
}

void exitWith(main());
