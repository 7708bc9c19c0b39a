// Whose code a frame is.

/** @typedef {'application' | 'vendor' | 'engine'} OriginKind */

/** Composer's packages, Debian's PHP libraries, and WordPress's own code. */
const VENDOR = /\/vendor\/([^/]+\/[^/]+)\/|^\/usr\/share\/php\/([^/]+)|\/(wp-includes|wp-admin)\//;

/**
 * @param {{file: string | null}} frame
 * @returns {{kind: OriginKind, group: string}} the group is a package, or a folder of the application
 */
export function originOf({ file }) {
  if (file === null) {
    return { kind: 'engine', group: '' };
  }
  const match = VENDOR.exec(file);
  if (match) {
    return { kind: 'vendor', group: match[1] ?? match[2] ?? match[3] };
  }
  // The nearest folder alone, since those above it often name a release.
  return { kind: 'application', group: file.split('/').at(-2) ?? '' };
}
