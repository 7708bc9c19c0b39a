// A package keeps its colour from one profile to the next: warm for the application, cool for vendor code.

import { hash } from '../hash.js';
import { originOf } from '../origin.js';

/** @import {OriginKind} from '../origin.js' */

/** @type {Record<OriginKind, {label: string, hue: number, spread: number, saturation: number}>} */
export const ORIGINS = {
  application: { label: 'Application', hue: 8, spread: 40, saturation: 88 },
  vendor: { label: 'Vendor', hue: 175, spread: 70, saturation: 62 },
  engine: { label: 'Built into PHP', hue: 222, spread: 1, saturation: 14 },
};

/**
 * @param {{kind: OriginKind, group: string}} origin
 * @param {boolean} dark
 * @param {number} [shade] sets neighbours of one package apart
 */
export function originColour({ kind, group }, dark, shade = 3) {
  const { hue, spread, saturation } = ORIGINS[kind];
  const tone = dark ? `${saturation * 0.68}% ${29 + shade}%` : `${saturation}% ${73 + shade}%`;
  return `hsl(${hue + (hash(group) % spread)} ${tone})`;
}

/**
 * @param {{name: string, file: string | null}} node
 * @param {boolean} dark
 */
export function frameColour(node, dark) {
  return originColour(originOf(node), dark, hash(node.name) % 7);
}
