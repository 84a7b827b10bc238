import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { readConfig, spellingsOf } from '../../../worker/config';
import { OPTIONS } from '../../../worker/options';

test('the manual has every setting, and no other: run node scripts/write-settings.js', () => {
  const manual = readFileSync(join(__dirname, '../../../docs/configuration.md'), 'utf8');
  const rows = manual
    .match(/^\| `--.*/gm)
    .map((row) => row.split(/ +\|(?: |$)/).map((cell) => cell.trim().replace(/^\| |[\\`]/g, '')));
  expect(rows.map(([flag, , shownDefault, help]) => [flag, shownDefault, help])).toEqual(
    Object.entries(OPTIONS).map(([name, { shownDefault = '', help }]) => [
      spellingsOf(name).flag,
      shownDefault,
      `${help.replaceAll('`', '')}.`,
    ]),
  );
});

test("the faults of the notifiers' and Temporal's variables are listed with the rest, and quote no secret", () => {
  const env = {
    ...{ NODEROLL_METRICS_PORT: '65536', TEMPORAL_TLS: 'perhaps' },
    ...{ NODEROLL_WEBHOOK_URL: 'ftp://example.com/secret', SLACK_BOT_USER_OAUTH_ACCESS_TOKEN: 'two secrets' },
  };
  expect(() => readConfig({ cluster: 'prod' }, env)).toThrow(
    expect.objectContaining({
      message: expect.not.stringContaining('secret'),
      problems: ['METRICS_PORT', 'WEBHOOK_URL', 'token of one word', 'SLACK_CHANNEL_ID', 'TEMPORAL_TLS'].map((text) =>
        expect.stringContaining(text),
      ),
    }),
  );
});

test('a configuration that is printed shows no secret', () => {
  const env = {
    ...{ NODEROLL_WEBHOOK_URL: 'https://example.com/secret', SLACK_CHANNEL_ID: 'ops' },
    SLACK_BOT_USER_OAUTH_ACCESS_TOKEN: 'secret',
  };
  const { channels } = readConfig({ cluster: 'prod' }, env);
  expect(channels.slack.token()).toBe('secret');
  expect(inspect(channels) + JSON.stringify(channels)).not.toContain('secret');
});
