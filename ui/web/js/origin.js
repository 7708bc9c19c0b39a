// Whose code a frame is.

/** @import {Frame} from './types.js' */
/** @typedef {'application' | 'vendor' | 'engine'} OriginKind */

/** Each captures the name of a group. */
const LIBRARIES = [
  /\/vendor\/([^/]+\/[^/]+)\//, // Composer's packages
  /^\/usr\/share\/php\/([^/]+)/, // Debian's
  /\/var\/(cache)\//, // what Symfony generates
];
/** WordPress's own code is grouped by file. */
const WORDPRESS = /\/wp-(?:includes|admin)\/(.+)/;
/** As a class's name, or as a part of its namespace. */
const DATABASE_LAYER = /(?:^|\\)(?:Database|DB|DBAL|ORM|Rdbms|wpdb)[\\:]/i;

/**
 * @param {{file: string | null}} frame
 * @returns {{kind: OriginKind, group: string}} the group is a package, or a folder of the application
 */
export function originOf({ file }) {
  if (file === null) {
    return { kind: 'engine', group: '' };
  }
  const match = [...LIBRARIES, WORDPRESS].map((pattern) => pattern.exec(file)).find(Boolean);
  if (match) {
    return { kind: 'vendor', group: match[1] };
  }
  // The nearest folder alone, since those above it often name a release.
  return { kind: 'application', group: file.split('/').at(-2) ?? '' };
}

/**
 * The frame that answers for a stack, by the rules that the collector uses for a query's caller.
 * @typedef {object} Blame
 * @property {Frame | null} frame
 * @property {number} claim how strong a candidate it is
 * @property {Frame | null} plugin the innermost frame so far of a WordPress theme or plugin
 */

/** @type {Blame} */
export const NO_BLAME = { frame: null, claim: 0, plugin: null };

const CLAIMS = { databaseLayer: 1, library: 2, application: 3 };

/**
 * @param {Blame} outer of the frame's callers
 * @param {Frame} frame
 * @returns {Blame}
 */
export function blameInwards(outer, frame) {
  const { file } = frame;
  if (file === null) {
    return outer;
  }
  const isDatabaseLayer = DATABASE_LAYER.test(frame.function);
  if (isDatabaseLayer || LIBRARIES.some((pattern) => pattern.test(file))) {
    const claim = isDatabaseLayer ? CLAIMS.databaseLayer : CLAIMS.library;
    return claim >= outer.claim ? { ...outer, frame, claim } : outer;
  }
  // WordPress is a library to its themes and plugins, but is the application where none takes part.
  const plugin = file.includes('/wp-content/') ? frame : outer.plugin;
  return { frame: WORDPRESS.test(file) ? plugin ?? frame : frame, claim: CLAIMS.application, plugin };
}

/** @param {Frame[]} stack innermost first */
export function applicationFrame(stack) {
  return stack.reduceRight(blameInwards, NO_BLAME).frame;
}
