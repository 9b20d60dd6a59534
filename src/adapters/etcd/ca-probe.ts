import type { X509Certificate } from 'node:crypto';
import { hostAndPort, httpsUrl } from '../../core/addresses.ts';
import type { Handshake } from '../../core/rotation.ts';
import { HttpPool, timeoutSignal } from '../../net/http-pool.ts';
import type { TlsMaterial } from '../pki/identity.ts';

/** The alerts with which Go turns away a certificate from a CA that it does not trust, by its version. */
const DISTRUSTS = /ALERT_(UNKNOWN_CA|BAD_CERTIFICATE)/;

/**
 * Shows `material`'s certificate, which `ca` signed, to one of etcd's ports. It takes a request to
 * see the verdict, since TLS 1.3 gives that after the handshake.
 */
export async function tryCa(
  url: string,
  material: TlsMaterial,
  ca: X509Certificate,
  timeoutMs: number,
): Promise<Handshake | null> {
  const at = hostAndPort(url);
  if (!at) return null;
  let isServed = false;
  const pool = new HttpPool(httpsUrl(at.host, at.port), {
    tls: material,
    maxResponseSize: 64 * 1024,
    onCertificate: (socket) => {
      isServed = socket.getPeerX509Certificate()?.verify(ca.publicKey) ?? false;
    },
  });
  try {
    await pool.request({ method: 'GET', path: '/version', signal: timeoutSignal(timeoutMs) });
    return { isAccepted: true, isServed };
  } catch (error) {
    const isRejected = DISTRUSTS.test(String((error as NodeJS.ErrnoException).code));
    return isRejected ? { isAccepted: false, isServed } : null;
  } finally {
    await pool.close();
  }
}
