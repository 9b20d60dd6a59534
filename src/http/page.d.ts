/** `#page` is src/page as scripts/bundle/page.js makes it into one document. */
export declare const html: string;
export declare const contentSecurityPolicy: string;
