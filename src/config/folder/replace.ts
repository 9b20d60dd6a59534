import { open, realpath, rename, rm, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { printable, shellWord, UsageError } from '../../core/input.ts';
import { errorCode, isFile } from '../../files/read.ts';

export function refusePacked(dir: string): void {
  if (!isFile(dir)) return;
  throw new UsageError(
    `${printable(dir)} is a packed folder, which is only read. Run this on the folder that it came from, and pack that again.`,
  );
}

/**
 * Replaces one file of the gate's folder, atomically. The new file is also the lock, and `edit`
 * runs under it, so two commands cannot lose each other's change.
 */
export async function replaceFile<T>(
  dir: string,
  name: string,
  edit: () => { text: string; result: T },
): Promise<T> {
  refusePacked(dir);
  const path = await realpath(resolve(dir, name));
  const nextPath = `${path}.next`;
  const next = await open(nextPath, 'wx', 0o600).catch((error: unknown) => {
    throw new UsageError(
      errorCode(error) === 'EEXIST'
        ? `Another command is changing ${name}. If it has crashed, run: rm ${shellWord(nextPath)}`
        : `${printable(path)} cannot be replaced (${errorCode(error) ?? 'unknown cause'}). ` +
            'Run this in a copy of the folder that you may write to, then hand the file to the replicas.',
    );
  });
  try {
    const { text, result } = edit();
    // root may do this for a gate that runs as someone else.
    const { uid, gid, mode } = await stat(path);
    if (process.getuid?.() === 0) await next.chown(uid, gid);
    await next.chmod(mode & 0o660);
    await next.writeFile(text);
    await next.sync();
    await rename(nextPath, path);
    return result;
  } catch (error) {
    await rm(nextPath, { force: true });
    throw error;
  } finally {
    await next.close();
  }
}
