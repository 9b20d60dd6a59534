import Type, { type Static } from 'typebox';
import { CLOSED, HexId } from './common.ts';
import { Admission, JoinRequest } from './join.ts';

const { name, address, csr, peerPort, clientPort, sans, etcdVersion, time } =
  JoinRequest.properties;
const fields = { name, address, csr, peerPort, clientPort, sans, etcdVersion, time };

export const FoundRequest = Type.Object(fields, {
  ...CLOSED,
  description: 'As a join request. `csr` is required.',
});
export type FoundRequest = Static<typeof FoundRequest>;

const { etcdConfig, listeners, credentials } = Admission.properties;

export const FoundResult = Type.Object(
  {
    id: Type.String({ description: 'The ID that its admission will have.' }),
    clusterId: HexId,
    memberId: HexId,
    etcdConfig,
    listeners,
    credentials,
    callback: Type.Object(
      { url: Type.String(), token: Type.String() },
      { ...CLOSED, description: 'To call once etcd runs. It outlasts the founding token.' },
    ),
  },
  CLOSED,
);
export type FoundResult = Static<typeof FoundResult>;

export const FoundedRequest = Type.Object(
  { ...fields, clusterId: HexId, memberId: HexId },
  { ...CLOSED, description: "The founder's first request, with the IDs from its answer." },
);
export type FoundedRequest = Static<typeof FoundedRequest>;
