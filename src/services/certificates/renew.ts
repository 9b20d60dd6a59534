import { parseAddress } from '../../core/addresses.ts';
import { FieldReader, refuseIfAny } from '../../core/findings.ts';
import type { JoinLimits, PromotionGrant } from '../../core/grants.ts';
import { readSans, type OfflineRenewFields } from '../../core/joiner.ts';
import { parseNodeName } from '../../core/names.ts';
import { planRenewal } from '../../core/plans/renewal.ts';
import { isTokensKey } from '../../core/rules/claims.ts';
import type { Components } from '../components.ts';
import { issueCredentials, issueJoinResult, type JoinResult } from './join-result.ts';
import { requireKey } from './issuer.ts';

export interface RenewFields {
  csr: string;
  newCsr?: string;
  address?: string;
  sans?: string[];
}

/** New certificates for an admitted key. A new address first moves its member there. */
export async function renew(
  components: Components,
  fields: RenewFields,
  grant: PromotionGrant,
): Promise<JoinResult> {
  const { executor, issuer, policy } = components;
  const reader = new FieldReader();
  const address = reader.readOptional('address', fields.address, parseAddress);
  const sans = fields.sans ? readSans(reader, fields.sans) : null;
  const { newCsr } = fields;
  if (newCsr !== undefined && fields.address !== undefined) {
    reader.reject('newCsr', 'comes with an address', 'Move the member first.');
  }
  const newKey =
    newCsr === undefined
      ? null
      : await issuer.readCsr(newCsr).catch((error: unknown) => reader.caught('newCsr', error));
  const key = await requireKey(issuer, reader, fields.csr);
  refuseIfAny(isTokensKey(key.id, grant));
  const { result, observation } = await executor.change({
    plan: (observed) =>
      planRenewal(observed, { address, sans, newKeyId: newKey?.id, grant, policy }),
    grant,
    records: [{ kind: 'removedKey', id: key.id }],
  });
  return issueJoinResult(components, observation, result, newKey ?? key, grant);
}

/** Needs no cluster, so it works after certificates have expired. Only a holder of the CA's key gets here. */
export async function renewOffline(
  components: Components,
  fields: OfflineRenewFields,
  limits: JoinLimits,
): Promise<Pick<JoinResult, 'credentials' | 'promotionToken'>> {
  const reader = new FieldReader();
  const admission = {
    id: fields.admissionId,
    nodeName: reader.read('name', fields.name, parseNodeName),
    address: reader.read('address', fields.address, parseAddress),
    sans: readSans(reader, fields.sans),
  };
  const key = await requireKey(components.issuer, reader, fields.csr);
  return issueCredentials(components, admission, key, limits);
}
