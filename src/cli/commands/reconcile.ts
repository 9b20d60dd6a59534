import { JSON_FLAG, type CommandSpec } from '../command.ts';
import { allFindingLines } from '../output/print.ts';
import { eventTable } from '../output/tables.ts';
import { CLIENT_FLAGS, withClient, type ClientFlags } from '../reach-gate.ts';

export const command: CommandSpec = {
  name: 'reconcile',
  summary: 'Finish any open change, and promote or remove a learner whose time is up.',
  flags: [...CLIENT_FLAGS, JSON_FLAG],
  example: 'joingate reconcile --server https://10.0.0.11:9345 --token-file operator.token',
  async run(flags: ClientFlags, invocation) {
    const pass = await withClient(flags, invocation, (client) => client.reconcile());
    const isUnconfirmed = pass.findings.some(({ code }) => code === 'CHANGE_UNCONFIRMED');
    const noActions = isUnconfirmed ? 'No change was confirmed.' : 'Nothing was done.';
    invocation.report({ ...pass, changed: pass.actions.length > 0 }, [
      ...(pass.actions.length > 0 ? eventTable(pass.actions) : [noActions]),
      ...allFindingLines(pass.findings, 'Held up'),
    ]);
  },
};
