import { readFileSync, statSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { parseJson, printable, UsageError } from '../core/input.ts';
import { SECOND_MS } from '../core/limits.ts';
import { decodeText } from './decode.ts';

/** A folder's files by name. */
export type PackedFolder = Readonly<Record<string, string>>;

/** The path of a directory or of a packed folder's file, or the packed folder itself. */
export type FolderSource = string | PackedFolder;

export interface TextFile {
  /** How messages name it. */
  name: string;
  text: string;
}

export const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const errorCode = (error: unknown): string | undefined =>
  (error as NodeJS.ErrnoException).code;

/** Null if the text is no JSON object of texts. */
export function parsePacked(text: string): PackedFolder | null {
  const files = parseJson(text.trim());
  const isPacked = isMap(files) && Object.values(files).every((file) => typeof file === 'string');
  return isPacked ? (files as PackedFolder) : null;
}

export function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function readPacked(path: string): PackedFolder {
  const files = parsePacked(readIfPresent('.', path)?.text ?? '');
  if (files) return files;
  throw new UsageError(
    `${printable(path)} is not a folder, nor a whole file from "joingate pack". Give one of those.`,
  );
}

/** An adopted cluster's files have absolute paths, which are on disk unless handed in. */
function diskPath(source: FolderSource, file: string): string | null {
  if (typeof source === 'string') return resolve(source, file);
  return isAbsolute(file) && !Object.hasOwn(source, file) ? file : null;
}

const nameOf = (source: FolderSource, file: string): string =>
  printable(diskPath(source, file) ?? file);

/** Null if there is no such file. */
export function readIfPresent(source: FolderSource, file: string): TextFile | null {
  if (typeof source === 'string' && isFile(source)) return readIfPresent(readPacked(source), file);
  const name = nameOf(source, file);
  const path = diskPath(source, file);
  if (path === null) {
    const text = typeof source === 'string' ? undefined : source[file];
    return text === undefined ? null : { name, text: text.replace(/^\uFEFF/, '') };
  }
  try {
    return { name, text: decodeText(readFileSync(path)) };
  } catch (error) {
    const code = errorCode(error);
    if (code === 'ENOENT' || code === 'ENOTDIR') return null;
    const fix = code === 'EACCES' ? 'Run as a user who may read it.' : 'It must be a file.';
    throw new UsageError(`${name} cannot be read (${code ?? 'unknown cause'}). ${fix}`);
  }
}

export function read(source: FolderSource, file: string, remedy: string): TextFile {
  const found = readIfPresent(source, file);
  if (!found) throw new UsageError(`${nameOf(source, file)} is missing. ${remedy}`);
  return found;
}

/**
 * Reads now, and again after a second or when `stampOf` changes. A file that breaks under a running
 * gate is reported once, and its last good value stays in force.
 */
export function rereading<T>(
  load: () => T,
  onProblem: (message: string) => void,
  stampOf: () => number = () => 0,
): () => T {
  let readStamp = stampOf();
  let value = load();
  let readAt = Date.now();
  let reported: string | null = null;
  return () => {
    const stamp = stampOf();
    if (stamp === readStamp && Math.abs(Date.now() - readAt) < SECOND_MS) return value;
    readStamp = stamp;
    readAt = Date.now();
    try {
      value = load();
      reported = null;
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      if (error.message !== reported) onProblem(error.message);
      reported = error.message;
    }
    return value;
  };
}
