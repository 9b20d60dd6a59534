import { InvalidValue } from './input.ts';

const PREFIX = 'K10';
const PINNED = /^K10([0-9a-f]{64})?::(.+)$/;
const REMEDY = 'Copy the whole token again; it is one line that starts with K10.';

/** `K10<pin>::<credential>`, the form that k3s uses. */
export interface TokenText {
  /** The hash of the gate's CA; null when the system's trust store decides. */
  pin: string | null;
  /** A JWT, or k3s's `user:password`. */
  credential: string;
}

export const formatToken = ({ pin, credential }: TokenText): string =>
  `${PREFIX}${pin ?? ''}::${credential}`;

/** Errors never repeat the text, since it may be most of a secret. */
export function parseToken(text: string): TokenText {
  const token = text.trim();
  if (token === '') throw new InvalidValue('is empty', REMEDY);
  if (/[^\x21-\x7e]/.test(token)) {
    throw new InvalidValue('has a space, a line break or an odd character inside it', REMEDY);
  }
  if (!token.startsWith(PREFIX)) return { pin: null, credential: token };
  const [, pin, credential] = PINNED.exec(token) ?? [];
  if (credential === undefined) throw new InvalidValue('is cut short or damaged', REMEDY);
  return { pin: pin ?? null, credential };
}
