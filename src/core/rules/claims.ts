/** Rules about the name, address and SANs that a node asks for. */

import { canonicalIp, isInCidr } from '../addresses.ts';
import { label, refOf, without, type Cluster, type Member } from '../cluster.ts';
import { invalidField, type Cause } from '../findings.ts';
import type { JoinLimits, PromotionGrant } from '../grants.ts';
import { extraSans, type Claim } from '../joiner.ts';
import { isOwnLearner } from '../ownership.ts';
import type { Policy } from '../policy.ts';
import { makeRoom } from '../remedies.ts';

export const forbidden = (message: string, remedy: string, field?: string): Cause => ({
  code: 'FORBIDDEN',
  ...(field !== undefined && { field }),
  message,
  remedy,
});

/** A node's own token gets certificates only for the key that it was issued to. */
export function isTokensKey(keyId: string, grant: PromotionGrant): Cause[] {
  if (keyId === grant.keyId) return [];
  const remedy = "Sign the request with the node's own key, tls/node.key.";
  return [forbidden('The CSR is not for the key that was admitted.', remedy, 'csr')];
}

const NEW_TOKEN = 'For a token without this limit, run: joingate token create';

export function withinAllowedRanges({ address }: Claim, { allowedCidrs }: Policy): Cause[] {
  if (allowedCidrs.length === 0 || allowedCidrs.some((cidr) => isInCidr(address, cidr))) return [];
  return [
    forbidden(
      `Members must have their address in ${allowedCidrs.join(' or ')}, and ${address} is not.`,
      "Use an address in that range, or widen the gate's --allowed-cidr.",
      'address',
    ),
  ];
}

export function withinTokenLimits(claim: Claim, { name, cidr }: JoinLimits): Cause[] {
  const causes: Cause[] = [];
  if (name !== null && claim.name !== name) {
    causes.push(forbidden(`This token is only for the node ${name}.`, NEW_TOKEN, 'name'));
  }
  if (cidr !== null && !isInCidr(claim.address, cidr)) {
    const message = `This token is only for addresses in ${cidr}, and ${claim.address} is not.`;
    causes.push(forbidden(message, NEW_TOKEN, 'address'));
  }
  if (name === null && cidr === null) return causes;
  // Otherwise a token for one name or range could get a certificate for any other, through a SAN.
  const isCovered = (san: string): boolean =>
    cidr !== null && canonicalIp(san) !== null && isInCidr(san, cidr);
  for (const san of extraSans(claim).filter((extra) => !isCovered(extra))) {
    const message = `A limited token allows only SANs that are IPs in its range, and ${san} is not.`;
    causes.push(forbidden(message, NEW_TOKEN, 'sans'));
  }
  return causes;
}

/** Leaves out the gate's own learners. They may yet expire, so they must not cause a final refusal. */
export const established = (cluster: Cluster): Cluster =>
  without(
    cluster,
    cluster.members.filter((member) => isOwnLearner(cluster, member)),
  );

const holdsAddress = (member: Member, claim: Claim): boolean =>
  member.hosts.includes(claim.address);

const holdsName = (member: Member, { name }: Claim): boolean =>
  name !== null && member.nodeName === name;

/** The members that already have the name or the address that a node asks for. */
export const holdersOf = (cluster: Cluster, claim: Claim): Member[] =>
  cluster.members.filter((member) => holdsAddress(member, claim) || holdsName(member, claim));

function conflict(cluster: Cluster, holder: Member, claim: Claim): Cause {
  const member = refOf(holder);
  const who = `${label(holder)}, which ${holder.alive ? 'is running' : 'does not answer'}`;
  if (!holdsName(holder, claim)) {
    return {
      code: 'ADDRESS_CONFLICT',
      member,
      message: `${claim.address} belongs to ${who}.`,
      remedy: makeRoom(holder, cluster, 'Give this node an address of its own.'),
    };
  }
  if (!holdsAddress(holder, claim)) {
    return {
      code: 'NAME_CONFLICT',
      member,
      message: `The node name ${claim.name ?? ''} belongs to ${who}, at ${holder.hosts.join(', ')}.`,
      remedy: makeRoom(holder, cluster, 'Give this node a name of its own.'),
    };
  }
  return {
    code: 'ALREADY_MEMBER',
    member,
    message: `This name and address belong to ${who}. It joined with another key, so this looks like a reinstalled node.`,
    remedy: makeRoom(holder, cluster, 'If that is this node, there is nothing to do.'),
  };
}

/** A reinstalled host keeps its name or IP, and etcd would go on taking it for the old member. */
export const placeIsFree = (cluster: Cluster, claim: Claim): Cause[] =>
  holdersOf(cluster, claim).map((holder) => conflict(cluster, holder, claim));

/** A certificate with another member's name in it could pass for that member. */
export function sansAreFree(cluster: Cluster, claim: Claim): Cause[] {
  const holders = holdersOf(cluster, claim);
  const others = cluster.members.filter((member) => !holders.includes(member));
  const asked = extraSans(claim).map((san) => ({ field: 'sans', san }));
  if (claim.name !== null && claim.name !== 'localhost')
    asked.push({ field: 'name', san: claim.name });
  return asked.flatMap(({ field, san }) =>
    others
      .filter(({ nodeName, name, hosts }) => [nodeName, name, ...hosts].includes(san))
      .map((member) => ({
        ...invalidField(
          field,
          `has ${san}, which belongs to ${label(member)}`,
          "Ask only for this node's own names and addresses.",
        ),
        member: refOf(member),
      })),
  );
}

/** These checks need no observation, so a request that fails them puts no load on etcd. */
export const withinLimits = (claim: Claim, limits: JoinLimits, policy: Policy): Cause[] => [
  ...withinAllowedRanges(claim, policy),
  ...withinTokenLimits(claim, limits),
];
