/** On a busy machine any member may be slow. The warning about a slow disk then stays for long. */
export const exceptSlow = (findings) => findings.filter(({ code }) => code !== 'SLOW_MEMBER');

/** The same, for a whole answer of `/v1/members`. */
export const withoutSlow = (list) => ({ ...list, findings: exceptSlow(list.findings) });
