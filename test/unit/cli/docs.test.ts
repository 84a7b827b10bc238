import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connectionFlags, jsonFlag } from '../../../cli/flags';
import { buildProgram } from '../../../cli/program';

const manual = readFileSync(join(__dirname, '../../../docs/cli.md'), 'utf8');
const commands = buildProgram({} as never).commands;
const shared = [jsonFlag(), ...connectionFlags()].map((option) => option.flags);

/** The flags in the tables of every section whose heading has this in it. */
function documented(heading: string) {
  const sections = manual.split(/^#+ /m).filter((section) => section.split('\n')[0].includes(heading));
  const rows = sections.flatMap((section) => [...section.matchAll(/^\| `(-.*?)` /gm)]);
  return rows.map(([, flags]) => flags.replaceAll('\\|', '|')).sort();
}

test('the manual has a heading for each command, and for no other', () => {
  const headings = [...manual.matchAll(/^##+ (.*)/gm)].flatMap(([, text]) => [...text.matchAll(/`(\w+)`/g)]);
  expect(new Set(headings.map(([, name]) => name))).toEqual(new Set(commands.map((command) => command.name())));
});

test('the manual lists the shared flags', () => {
  expect(documented('Shared flags')).toEqual(shared.toSorted());
});

test.each(commands.map((command) => [command.name(), command] as const))(
  'the manual lists the flags of %s',
  (name, command) => {
    // Its section refers to that of `cycle` for the rest.
    const like = ['migrate', 'rehearse'].includes(name) ? commands.find((each) => each.name() === 'cycle').options : [];
    // The sandbox talks to no Temporal, so its `--cluster` is its own.
    const known = [
      ...(name === 'sandbox' ? [jsonFlag().flags] : shared),
      ...like.filter(({ hidden }) => !hidden).map(({ flags }) => flags),
    ];
    const own = command.options.filter(({ hidden, flags }) => !hidden && !known.includes(flags));
    expect(documented(`\`${name}\``)).toEqual(own.map(({ flags }) => flags).sort());
  },
);

test.each(['create', 'apply'])('the manual lists the flags of schedule %s', (name) => {
  const schedule = commands.find((command) => command.name() === 'schedule');
  const own = schedule.commands
    .find((command) => command.name() === name)
    .options.map(({ flags }) => flags)
    .filter((flags) => !shared.includes(flags));
  expect(documented(`For schedule ${name}`)).toEqual(own.sort());
});
