import Type, { type Static } from 'typebox';
import { CLOSED, HexId } from './common.ts';
import { JoinRequest } from './join.ts';

export const RejoinRequest = Type.Object(
  {
    ...Type.Omit(JoinRequest, ['replace', 'replaceDead']).properties,
    former: Type.Object(
      { clusterId: HexId, memberId: HexId },
      { ...CLOSED, description: 'Whose data the node holds.' },
    ),
  },
  { ...CLOSED, description: "As for a join. `csr` is required, and is for the node's old key." },
);
export type RejoinRequest = Static<typeof RejoinRequest>;
