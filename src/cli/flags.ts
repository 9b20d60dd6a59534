import { Option } from 'commander';

/** A flag. Values stay text here: a command parses them, and its errors say where they came from. */
export interface Flag {
  /** As commander writes it: `--node-dir <folder>`. */
  syntax: string;
  help: string;
  required?: boolean;
  /** May be repeated, or hold several values with commas between them. */
  list?: boolean;
  default?: string;
  /** A flag that excludes this one. Given on the command line, it beats this one's variable. */
  rival?: string;
}

export const splitList = (text: string): string[] =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter((item) => item !== '');

export function toOption(flag: Flag): Option {
  const option = new Option(flag.syntax, flag.required ? `${flag.help} (required)` : flag.help);
  if (flag.default !== undefined) option.default(flag.default, flag.default);
  if (flag.list) {
    option.argParser((text: string, earlier: string[] | undefined) => [
      ...(earlier ?? []),
      ...splitList(text),
    ]);
  }
  return option;
}
