// One instance of a function: function-instance.js MODULE ADDRESS. It takes events as POSTed JSON.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const [module, address] = process.argv.slice(2);
const { handler } = await import(module);

createServer(async (request, response) => {
  const result = await handler(await json(request), {}).catch(({ message }) => ({ message }));
  response.setHeader('connection', 'close').end(JSON.stringify(result));
}).listen(9000, address, () => console.log('ready'));
