import { shellWord } from '../../core/input.ts';
import { DIR_FLAG, JSON_FLAG, type CommandSpec } from '../command.ts';

const COPY = 'Copy token-secrets.json to every replica now. A running one sees it within a second.';

export const command: CommandSpec = {
  name: 'token rotate-secret',
  summary: 'Sign tokens with a new secret. The old ones verify until they are retired.',
  flags: [
    DIR_FLAG,
    { syntax: '--retire', help: 'make no new secret, and drop all but the newest' },
    JSON_FLAG,
  ],
  example: 'joingate token rotate-secret --dir /etc/joingate',
  async run({ dir, retire }: { dir: string; retire?: boolean }, { report }) {
    const { retireSecrets, rotateSecret } = await import('../../config/folder/secrets.ts');
    const { verifying, retired } = await (retire ? retireSecrets(dir) : rotateSecret(dir));
    const [signing = '', ...older] = verifying;
    const command = `  joingate token rotate-secret --dir ${shellWord(dir)}`;
    const result = { signing, verifying, retired, changed: !retire || retired.length > 0 };

    if (!retire) {
      report(result, [
        `New tokens are signed with ${signing}. Those signed with ${older.join(', ')} still work.`,
        COPY,
        'To invalidate the old tokens, run "joingate renew" on every member and "joingate client renew" for every client, and then:',
        `${command} --retire`,
      ]);
    } else if (retired.length > 0) {
      report(result, [`Retired ${retired.join(', ')}. Only tokens of ${signing} work now.`, COPY]);
    } else {
      report(result, [
        `Nothing was retired: ${signing} is the only secret. To invalidate its tokens, first run:`,
        command,
      ]);
    }
  },
};
