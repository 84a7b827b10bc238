import { Command, CommanderError, Option as Flag } from 'commander';
import { temporalSettings } from '../client/temporal';
import { ConfigError, readConfig, spellingsOf } from './config';
import { OPTIONS } from './options';

const BAD_INPUT = /^(ConfigError|SettingsError|CheckRefused)$/;

/** Runs a command that holds Kubernetes or AWS credentials. Returns its exit code. */
export async function run(name: 'worker' | 'enroll' | 'unenroll', args: string[]): Promise<number> {
  try {
    if (name !== 'worker') throw new ConfigError([`Unknown command ${name}`]);
    await workerCommand().parseAsync(args, { from: 'user' });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    if (!(error instanceof Error) || !BAD_INPUT.test(error.name)) throw error;
    process.stderr.write(error.message.replace(/^/gm, 'error: ') + '\n');
    return 2;
  }
}

function workerCommand(): Command {
  const command = new Command('noderoll worker')
    .description(
      'Runs the workflows of one cluster. Each flag is also a NODEROLL_* variable and a key in the settings file.',
    )
    .option('--config <file>', 'A YAML file of settings (or NODEROLL_CONFIG)')
    .option('--json', 'Has no effect: the log is always JSON')
    .exitOverride();
  for (const [name, option] of Object.entries(OPTIONS)) {
    const value = typeof option.default === 'boolean' ? '[true|false]' : '<value>';
    const help = option.help + (option.shownDefault === undefined ? '' : ` (default: ${option.shownDefault})`);
    command.addOption(new Flag(`${spellingsOf(name).flag} ${value}`, help).preset('true'));
  }
  return command.action(async (flags: Record<string, string>) => {
    const config = readConfig(flags, process.env);
    const temporal = temporalSettings();
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    const [{ createLogger }, { runWorker }] = await Promise.all([import('./log.js'), import('./run.js')]);
    const stop = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
    await runWorker(config, temporal, createLogger(config.logLevel), stop.signal);
  });
}
