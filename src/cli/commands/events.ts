import { wholeNumber } from '../../config/setting-values.ts';
import { MAX_EVENTS } from '../../core/limits.ts';
import { JSON_FLAG, type CommandSpec } from '../command.ts';
import { eventTable } from '../output/tables.ts';
import { CLIENT_FLAGS, withClient, type ClientFlags } from '../reach-gate.ts';

export const command: CommandSpec = {
  name: 'events',
  summary: 'Show who changed what, and why. Newest first.',
  flags: [
    ...CLIENT_FLAGS,
    { syntax: '--limit <n>', help: 'how many to show, up to 1000', default: '100' },
    { syntax: '--before <id-or-time>', help: 'show only events older than this one, or this time' },
    JSON_FLAG,
  ],
  example: 'joingate events --dir /etc/joingate --limit 20',
  async run(flags: ClientFlags & { limit: string; before?: string }, invocation) {
    const limit = invocation.parse('limit', flags.limit, wholeNumber(1, MAX_EVENTS));
    const page = await withClient(flags, invocation, (client) =>
      client.events({ limit, before: flags.before }),
    );
    invocation.report(page, [
      ...(page.events.length > 0 ? eventTable(page.events) : ['No events.']),
      ...(page.next === null ? [] : ['', `For older ones, add --before ${page.next}`]),
    ]);
  },
};
