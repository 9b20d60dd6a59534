// Fills the cache, since test files that start together would each build the same release.
import { releaseBuild } from './builds.js';
import { RELEASES } from './releases.js';

for (const commit of RELEASES) console.log((await releaseBuild(commit)).root);
