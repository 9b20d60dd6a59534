/** Adds the gate's revocation list to the node's. Only expiry takes a certificate off that. */

import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { listTag, mergeCertificates } from '../../core/revocation/list.ts';
import { MAX_SERIALS_ON_NODE, type IssuedCertificate } from '../../core/revocation/records.ts';
import { canonicalSerial, GATE_ID, memberIdIn } from '../../core/revocation/serials.ts';
import { Failure } from '../failure.ts';
import type { NodeFolder } from '../node-folder.ts';
import {
  filesOf,
  NO_LIST,
  readCopy,
  readList,
  repairRevocationList,
  type SavedList,
} from './files.ts';
import { serialsInUse } from './own-certificates.ts';

/** The last time that X.509 can state. */
const END_OF_TIME = Date.UTC(9999, 11, 31);

const library = (): Promise<typeof import('../../adapters/pki/x509.ts')> =>
  import('../../adapters/pki/x509.ts');

/** For a list whose copy is lost. It says only when the last of its certificates expires. */
async function salvage({ dir }: NodeFolder): Promise<IssuedCertificate[]> {
  const der = readList(dir);
  if (!der) return [];
  const { parseCrl } = await library();
  try {
    const { serials, until } = parseCrl(der);
    return serials.map((serial) => ({ serial: canonicalSerial(serial), expiresAt: until }));
  } catch {
    return [];
  }
}

async function encode(certificates: readonly IssuedCertificate[]): Promise<string> {
  if (certificates.length === 0) return NO_LIST.crl;
  const until = Math.min(Math.max(...certificates.map(({ expiresAt }) => expiresAt)), END_OF_TIME);
  const serials = certificates.map(({ serial }) => serial);
  return (await (await library()).createCrl(serials, until)).toString('base64');
}

const tooLong = ({ dir }: NodeFolder): Failure =>
  new Failure(
    'local',
    `This node's revocation list is at its limit of ${MAX_SERIALS_ON_NODE} certificates.`,
    {
      remedy: `Most are no longer on the gate's list. To forget those, delete ${join(dir, 'tls', 'revoked.*')} and run: joingate sync`,
    },
  );

/** Returns how many certificates are new on it. Without `revoked`, it only repairs and prunes the list. */
export async function installRevocations(
  folder: NodeFolder,
  revoked?: readonly IssuedCertificate[],
): Promise<number> {
  const saved = readCopy(folder.dir);
  const known = saved?.certificates ?? (await salvage(folder));
  // With one of these on its list, the member would refuse itself, the gate, or everyone.
  const own = serialsInUse(folder);
  const certificates = mergeCertificates([...known, ...(revoked ?? [])], Date.now()).filter(
    ({ serial }) => !own.has(serial) && memberIdIn(serial) !== GATE_ID,
  );
  if (certificates.length > MAX_SERIALS_ON_NODE) throw tooLong(folder);
  const list: SavedList = {
    certificates,
    tag: revoked ? listTag(revoked) : (saved?.tag ?? ''),
    crl:
      isDeepStrictEqual(saved?.certificates, certificates) && saved
        ? saved.crl
        : await encode(certificates),
  };
  if (isDeepStrictEqual(list, saved)) repairRevocationList(folder);
  else folder.write('tls', filesOf(list));
  const before = new Set(known.map(({ serial }) => serial));
  return certificates.filter(({ serial }) => !before.has(serial)).length;
}
