import Type, { type Static } from 'typebox';
import { REFUSAL_CODES } from '../core/codes.ts';
import { CLOSED, Finding, MemberRef, oneOf } from './common.ts';

/** RFC 9457. */
export const Problem = Type.Object(
  {
    type: Type.String(),
    title: Type.String(),
    status: Type.Integer(),
    code: oneOf(REFUSAL_CODES, 'The code of the first finding.'),
    retryable: Type.Boolean({ description: 'True only if every finding may clear by itself.' }),
    detail: Type.String(),
    findings: Type.Array(Finding, { minItems: 1 }),
    replaced: Type.Optional(
      Type.Array(MemberRef, { description: 'Members that a replacement had already removed.' }),
    ),
  },
  CLOSED,
);
export type Problem = Static<typeof Problem>;
