import Type, { type Static, type TSchema, type TUnsafe } from 'typebox';
import { FINDING_CODES } from '../core/codes.ts';

/** An unknown field is a typo, and a typo in a safety flag must not pass unnoticed. */
export const CLOSED = { additionalProperties: false } as const;

export function nullable<T extends TSchema>(schema: T): TUnsafe<Static<T> | null> {
  const { type } = schema as T & { type: string };
  return Type.Unsafe<Static<T> | null>({ ...schema, type: [type, 'null'] });
}

export const oneOf = <const T extends readonly string[]>(
  values: T,
  description?: string,
): TUnsafe<T[number]> => Type.Unsafe<T[number]>({ type: 'string', enum: values, description });

export const Time = Type.String({ format: 'date-time' });
export const HexId = Type.String({ description: 'Lower-case hex, as etcdctl prints it.' });

/** A query parameter that switches something on. */
export const flag = (description: string): TUnsafe<'true' | 'false'> =>
  oneOf(['true', 'false'], description);

export const IdParams = Type.Object({ id: Type.String() });

export const PreferHeader = Type.Object({
  prefer: Type.Optional(
    Type.String({ description: '`wait=SECONDS` waits out retryable refusals, for up to 25 s.' }),
  ),
});

export const Health = Type.Object({ status: oneOf(['ok', 'unavailable', 'draining']) }, CLOSED);

export const MemberRef = Type.Object({ id: HexId, name: Type.String() }, CLOSED);
export type MemberRef = Static<typeof MemberRef>;

export const Finding = Type.Object(
  {
    code: oneOf(FINDING_CODES),
    member: Type.Optional(MemberRef),
    field: Type.Optional(Type.String()),
    isNormal: Type.Optional(
      Type.Boolean({
        description:
          'It holds joins back, but is no fault: a join that is on time, or a full cluster.',
      }),
    ),
    allowsJoins: Type.Optional(
      Type.Boolean({
        description:
          'It is a fault, but holds no join back: the cluster from before a recovery still runs, or a damaged record stops only one token or list.',
      }),
    ),
    retryable: Type.Optional(
      Type.Boolean({ description: 'A spare waits for this to clear, though its code is final.' }),
    ),
    message: Type.String(),
    remedy: Type.String(),
  },
  CLOSED,
);
export type Finding = Static<typeof Finding>;

/** An answer for the API's description, in a media type other than JSON. */
export const textAnswer = (mediaType: string, description: string): object => ({
  description,
  content: { [mediaType]: { schema: Type.String() } },
});

export const NoContent = Type.Null({ description: 'Done.' });
