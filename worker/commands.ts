import { Command, CommanderError, Option as Flag } from 'commander';
import { temporalSettings } from '../client/temporal';
import { readConfig, spellingsOf } from './config';
import { EnrollError, enrollCommand, unenrollCommand } from './enroll/command';
import { INHERITED, translate } from './intake/lifecycle-manager';
import { OPTIONS } from './options';

const COMMANDS = { worker: workerCommand, enroll: enrollCommand, unenroll: unenrollCommand };
const BAD_INPUT = /^(ConfigError|SettingsError|CheckRefused)$/;

/** Runs a command that holds Kubernetes or AWS credentials. Returns its exit code. */
export async function run(name: keyof typeof COMMANDS, args: string[]): Promise<number> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  try {
    await COMMANDS[name]().exitOverride().parseAsync(args, { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (!(error instanceof Error) || !(error instanceof EnrollError || BAD_INPUT.test(error.name))) throw error;
    process.stderr.write(error.message.replace(/^/gm, 'error: ') + '\n');
    return error instanceof EnrollError ? 1 : 2;
  }
}

function workerCommand(): Command {
  const command = new Command('noderoll worker')
    .description(
      'Runs the workflows of one cluster. Each flag is also a NODEROLL_* variable and a key in the settings file.',
    )
    .option('--config <file>', 'A YAML file of settings (or NODEROLL_CONFIG)')
    .option('--json', 'Has no effect: the log is always JSON');
  for (const [name, option] of Object.entries(OPTIONS)) {
    const value = typeof option.default === 'boolean' ? '[true|false]' : '<value>';
    const help = option.help + (option.shownDefault === undefined ? '' : ` (default: ${option.shownDefault})`);
    command.addOption(new Flag(`${spellingsOf(name).flag} ${value}`, help).preset('true'));
  }
  for (const [name, { isSwitch }] of Object.entries(INHERITED)) {
    const value = isSwitch ? '[true|false]' : '<value>';
    command.addOption(new Flag(`${spellingsOf(name).flag} ${value}`).preset('true').hideHelp());
  }
  return command.action(async (given: Record<string, string>) => {
    const { flags, unused } = translate(given);
    const config = readConfig(flags, process.env);
    const temporal = temporalSettings();
    const log = (await import('./log.js')).createLogger(config);
    for (const { name, why } of unused) log.warn(`${spellingsOf(name).flag} has no effect: ${why}`);
    const stop = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
    await (await import('./run.js')).runWorker(config, temporal, log, stop.signal);
  });
}
