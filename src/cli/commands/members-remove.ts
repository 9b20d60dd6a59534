import { isRefusal, nullIf } from '../../client/errors.ts';
import type { Member, Removal } from '../../contract/members.ts';
import { hostAndPort } from '../../core/addresses.ts';
import { quoted } from '../../core/input.ts';
import { canonicalId } from '../../core/names.ts';
import { Failure } from '../../node/failure.ts';
import { askYesOrNo } from '../ask.ts';
import { JSON_FLAG, type CommandSpec } from '../command.ts';
import { printNote } from '../output/print.ts';
import { removalLines } from '../output/removal.ts';
import { memberTable } from '../output/tables.ts';
import { CLIENT_FLAGS, withClient, type ClientFlags } from '../reach-gate.ts';

/** Long enough for the 5 s that etcd waits after a voter connects, and for the lock of a dead replica to expire. */
const WAIT_SECONDS = 15;

interface Flags extends ClientFlags {
  dryRun?: boolean;
  force?: boolean;
  yes?: boolean;
  ifExists?: boolean;
}

const namesOf = ({ name, nodeName }: Member): string[] =>
  [name.toLowerCase(), nodeName ?? ''].filter((known) => known !== '');

/** A member's address selects nobody, but whoever gives one must not be told that it is gone. */
export function isAbsent(members: readonly Member[], selector: string): boolean {
  const wanted = selector.trim().toLowerCase();
  const isMeant = (member: Member): boolean => {
    const urls = [...member.peerUrls, ...member.clientUrls];
    const hosts = urls.map((url) => hostAndPort(url)?.host);
    return (
      member.id === canonicalId(wanted) || [...namesOf(member), ...urls, ...hosts].includes(wanted)
    );
  };
  return wanted !== '' && !members.some(isMeant);
}

/** The one member with this whole ID, member name or node name. It never guesses. */
export function selectMember(
  members: readonly Member[],
  selector: string,
  outcome = 'Nobody was removed.',
): Member {
  const wanted = selector.trim().toLowerCase();
  const id = canonicalId(wanted);
  const exact = members.filter((member) => member.id === id || namesOf(member).includes(wanted));
  const [only] = exact;
  if (only && exact.length === 1) return only;

  const refuse = (problem: string, shown: readonly Member[]): Failure =>
    new Failure('refused', `${quoted(selector)} ${problem}. ${outcome}`, {
      remedy: only ? 'Give the ID of one of these:' : 'Give a whole ID or name of one of these:',
      notes: memberTable({ members: shown }).map((line) => `    ${line}`),
    });
  if (only) throw refuse(`is the name of ${exact.length} members`, exact);
  const near = members.filter((member) =>
    [member.id, ...namesOf(member), ...member.peerUrls].some((text) => text.includes(wanted)),
  );
  if (wanted !== '' && near.length > 0) throw refuse('is not a whole ID or name', near);
  throw refuse('matches no member', members);
}

async function confirm(preview: Removal): Promise<void> {
  printNote(removalLines('This removes', preview));
  if (!(await askYesOrNo('Remove it?')))
    throw new Failure('local', 'Cancelled. Nobody was removed.');
}

export const command: CommandSpec = {
  name: 'members remove',
  argument: { syntax: '<id-or-name>', help: 'a whole ID, member name or node name' },
  summary: 'Remove a member, unless that would cost the quorum.',
  flags: [
    ...CLIENT_FLAGS,
    { syntax: '--dry-run', help: 'show what would happen' },
    { syntax: '--force', help: 'remove a voter that still answers' },
    { syntax: '--if-exists', help: 'succeed, and change nothing, if there is no such member' },
    { syntax: '--yes', help: 'do not ask on a terminal' },
    JSON_FLAG,
  ],
  example: 'joingate members remove cedar --dir /etc/joingate',
  async run(flags: Flags, invocation) {
    await withClient(flags, invocation, async (client) => {
      const { force, ifExists } = flags;
      const selector = invocation.args[0] ?? '';
      const list = await client.members();
      const members = [...list.members, ...(list.formerVoters ?? [])];
      const preview =
        ifExists && isAbsent(members, selector)
          ? null
          : await client
              .removeMember(selectMember(members, selector).id, { dryRun: true, force })
              .catch((error: unknown) => {
                // The list may be a moment old, and still have a member that was just removed.
                if (ifExists && isRefusal(error, 'NOT_FOUND')) return null;
                throw error;
              });
      if (preview === null) {
        invocation.report({ removed: null, changed: false }, [
          `No member has the ID or name ${quoted(selector)}. Nothing was changed.`,
        ]);
        return;
      }
      if (flags.dryRun) {
        invocation.report(
          { ...preview, dryRun: true, changed: false },
          removalLines('Would remove', preview),
        );
        return;
      }
      if (process.stdin.isTTY && !flags.yes) await confirm(preview);
      // If it is gone by now, a replica has removed it, and died before it could say so.
      const removal =
        (await client
          .removeMember(preview.removed.id, { force, waitSeconds: WAIT_SECONDS })
          .catch(nullIf('NOT_FOUND'))) ?? preview;
      invocation.report({ ...removal, changed: true }, removalLines('Removed', removal));
    });
  },
};
