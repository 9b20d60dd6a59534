import { writeFileSync } from 'node:fs';
import { describeApi } from '../openapi/describe.js';

writeFileSync(new URL('../openapi/openapi.json', import.meta.url), await describeApi());
