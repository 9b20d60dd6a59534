/** One line for each command, in the order of `--help`. */
const files = await Promise.all([
  import('./init.ts'),
  import('./found.ts'),
  import('./serve.ts'),
  import('./pack.ts'),
  import('./join.ts'),
  import('./leave.ts'),
  import('./check.ts'),
  import('./sync.ts'),
  import('./renew.ts'),
  import('./members.ts'),
  import('./members-remove.ts'),
  import('./doctor.ts'),
  import('./events.ts'),
  import('./reconcile.ts'),
  import('./snapshot.ts'),
  import('./snapshot-save.ts'),
  import('./ca.ts'),
  import('./ca-set.ts'),
  import('./recover.ts'),
  import('./token.ts'),
  import('./token-create.ts'),
  import('./token-list.ts'),
  import('./token-revoke.ts'),
  import('./token-rotate-secret.ts'),
]);

export const COMMANDS = files.map(({ command }) => command);
