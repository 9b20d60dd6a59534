import type { Finding } from '../contract/common.ts';
import type { Recovery } from '../contract/members.ts';
import { isWarning } from '../core/codes.ts';
import { splitRemedy } from '../core/wording.ts';
import { html } from './dom.ts';
import { icon } from './symbols.ts';

function commandToCopy(command: string): HTMLElement {
  const code = html('code', {}, command);
  const button = html('button', { type: 'button' }, 'Copy');
  const copy = async (): Promise<void> => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = 'Copied';
    } catch {
      // Browsers keep the clipboard from pages that came over plain HTTP.
      getSelection()?.selectAllChildren(code);
    }
  };
  button.addEventListener('click', () => void copy());
  return html('div', { class: 'command' }, code, button);
}

export function findingCard({ code, message, remedy }: Finding): HTMLElement {
  const { advice, command } = splitRemedy(remedy);
  const [tone, kind] = isWarning(code) ? ['busy', 'Warning'] : ['bad', 'Problem'];
  return html(
    'article',
    { class: `finding ${tone}` },
    html('h3', {}, icon(isWarning(code) ? 'alert' : 'cross'), kind, html('code', {}, code)),
    html('p', {}, message),
    html('p', { class: 'quiet' }, advice),
    command !== null && commandToCopy(command),
  );
}

export const recoveryCard = ({ survivor, steps }: Recovery): HTMLElement =>
  html(
    'article',
    { class: 'finding' },
    html('h3', {}, 'The last resort'),
    html(
      'p',
      {},
      `Only if the dead are gone for good: recover from ${survivor.name}, which is furthest ahead.`,
    ),
    html(
      'ol',
      {},
      ...steps.map(({ text, command }) => html('li', {}, text, command && commandToCopy(command))),
    ),
  );
