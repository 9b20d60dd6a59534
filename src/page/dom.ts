/** The only way that data gets onto the page. It never parses markup, so text stays text. */

import { printable } from '../core/input.ts';

type Attributes = Record<string, string | number>;
type Child = Node | string | false | null | undefined;

function fill<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) {
    if (child) element.append(typeof child === 'string' ? printable(child) : child);
  }
  return element;
}

export const html = (tag: string, attributes: Attributes, ...children: Child[]): HTMLElement =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag: string, attributes: Attributes, ...children: Child[]): SVGElement =>
  fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

export function byId(id: string): HTMLElement {
  const element = document.getElementById(id);
  if (!element) throw new TypeError(`index.html has no #${id}.`);
  return element;
}

/** Leaves what has not changed in place, so that a refresh takes away no focus or selection. */
export function show(id: string, nodes: readonly Node[]): void {
  const parent = byId(id);
  const old = [...parent.childNodes];
  nodes.forEach((node, index) => {
    const current = old[index];
    if (!current) parent.append(node);
    else if (!current.isEqualNode(node)) current.replaceWith(node);
  });
  for (const extra of old.slice(nodes.length)) extra.remove();
}
