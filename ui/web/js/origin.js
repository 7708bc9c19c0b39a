// Whose code a frame is.

/** @typedef {'application' | 'vendor' | 'engine'} OriginKind */

/** Each captures the name of a group. */
const VENDORS = [
  /\/vendor\/([^/]+\/[^/]+)\//, // Composer's packages
  /^\/usr\/share\/php\/([^/]+)/, // Debian's
  /\/var\/(cache)\//, // what Symfony generates
  /\/wp-(?:includes|admin)\/(.+)/, // WordPress's own code, by file
];

/**
 * @param {{file: string | null}} frame
 * @returns {{kind: OriginKind, group: string}} the group is a package, or a folder of the application
 */
export function originOf({ file }) {
  if (file === null) {
    return { kind: 'engine', group: '' };
  }
  const match = VENDORS.map((pattern) => pattern.exec(file)).find(Boolean);
  if (match) {
    return { kind: 'vendor', group: match[1] };
  }
  // The nearest folder alone, since those above it often name a release.
  return { kind: 'application', group: file.split('/').at(-2) ?? '' };
}
