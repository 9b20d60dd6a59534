/** `#page` is src/page as scripts/lib/build-page.js makes it into one document. */
export declare const html: string;
export declare const contentSecurityPolicy: string;
