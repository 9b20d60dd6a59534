// An application of the installed package. install.js checks its types, and then runs it.
import { createApp, createClient, GateRefusal, type MemberList } from 'joingate';
import { handler } from 'joingate/lambda';

const { JOINGATE_DIR: dir = '', LISTEN: host = '', TOKEN: token = '' } = process.env;

const app = await createApp({ dir, settings: { tlsSan: [host] } });
await app.listen({ host, port: 9345 });
const client = createClient({ server: `https://${host}:9345`, token });

const { quorum }: MemberList = await client.members();
// @ts-expect-error The types are real ones, not `any`.
void quorum.noSuchField;
const refusal: unknown = await client.member('1234').catch((error: unknown) => error);
await client.close();
await app.close();

const { statusCode } = await handler({ httpMethod: 'GET', path: '/readyz', headers: {} });
const code = refusal instanceof GateRefusal ? refusal.code : null;
process.stdout.write(JSON.stringify({ voters: quorum.voters, code, statusCode }), () => {
  process.exit();
});
