import { isDeepStrictEqual } from 'node:util';
import { printable, UsageError } from '../../core/input.ts';
import { isRancher } from '../../core/names.ts';
import { formatVersioned, MANIFEST_FILE, type EtcdAuthorities, type Manifest } from './format.ts';
import { loadFolder, readManifest } from './load.ts';
import { replaceFile } from './replace.ts';

function withAuthorities(manifest: Manifest, given: Partial<EtcdAuthorities>): Manifest {
  const { serverCa = manifest.serverCa } = given;
  const hadOneCa = isDeepStrictEqual(manifest.serverCa, manifest.peerCa);
  return { ...manifest, serverCa, peerCa: given.peerCa ?? (hadOneCa ? serverCa : manifest.peerCa) };
}

/** Points an adopted folder at other CA files. The API's CA and the secrets stay, and so do tokens. */
export async function setAuthorities(
  dir: string,
  given: Partial<EtcdAuthorities>,
): Promise<EtcdAuthorities & { changed: boolean }> {
  const before = readManifest(dir);
  if (before.kind === 'joingate' || isRancher(before.kind)) {
    throw new UsageError(
      `${printable(dir)} is the folder of a ${before.kind} cluster, which has both its CAs. ` +
        'For a cluster that was built by hand, make a new folder: joingate init --ca-cert FILE --ca-key FILE.',
    );
  }
  const checked = (manifest: Manifest): Manifest => {
    const next = withAuthorities(manifest, given);
    loadFolder(dir, undefined, next);
    return next;
  };
  const changed = !isDeepStrictEqual(checked(before), before);
  const { serverCa, peerCa } = changed
    ? await replaceFile(dir, MANIFEST_FILE, () => {
        const result = checked(readManifest(dir));
        return { text: formatVersioned(result), result };
      })
    : before;
  return { serverCa, peerCa, changed };
}
