/** One word for a POSIX shell, whatever the text holds. */
export const quote = (text) =>
  /^[\w@%+:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
