/** Installs the CAs that the gate says to trust. etcd reads them at its next start. */

import { credentialFault } from '../credentials.ts';
import { Failure } from '../failure.ts';
import type { Step } from './step.ts';

export const installAuthorities: Step = ({ options: { folder }, record, desired }) => {
  const { server, peer } = desired.authorities;
  const bundles = { serverCa: server.bundle, peerCa: peer.bundle };
  const isInstalled = (['serverCa', 'peerCa'] as const).every(
    (which) => folder.readCredential(which) === bundles[which],
  );
  if (isInstalled) return {};
  const credentials = {
    ...bundles,
    serverCert: folder.readCredential('serverCert') ?? '',
    peerCert: folder.readCredential('peerCert') ?? '',
    clientCert: folder.readCredential('clientCert') ?? '',
  };
  const fault = credentialFault(folder, credentials);
  if (fault) {
    const message = `The gate's CAs were not installed, as they would cut this member off: ${fault.problem}.`;
    throw new Failure('refused', message, {
      remedy: "Check that every replica of the gate has this cluster's CAs in its folder.",
    });
  }
  folder.save(record, credentials);
  return { done: ["Installed the gate's CAs. etcd trusts them from its next start."] };
};
