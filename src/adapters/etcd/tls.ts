import { isIP } from 'node:net';
import {
  checkServerIdentity,
  createSecureContext,
  type ConnectionOptions,
  type SecureContext,
} from 'node:tls';
import type { TlsMaterial } from '../pki/identity.ts';

const contexts = new WeakMap<TlsMaterial, SecureContext>();

/** Verifies a member as `host`, or as one of the DNS names that led to it. */
export function tlsOptions(
  material: TlsMaterial,
  host: string,
  aliases: () => string[],
): ConnectionOptions {
  const secureContext = contexts.get(material) ?? createSecureContext(material);
  contexts.set(material, secureContext);
  return {
    secureContext,
    // SNI may not carry an IP, and Node prints a warning if it is given one.
    ...(isIP(host) === 0 && { servername: host }),
    checkServerIdentity: (_name, certificate) =>
      aliases().some((alias) => !checkServerIdentity(alias, certificate))
        ? undefined
        : checkServerIdentity(host, certificate),
  };
}
