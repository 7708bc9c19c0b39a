/**
 * FNV-1a, in 32 bits.
 * @param {string} text
 * @param {number} [seed] an earlier hash, to continue it
 */
export function hash(text, seed = 0x811c9dc5) {
  let value = seed;
  for (let index = 0; index < text.length; index++) {
    value = Math.imul(value ^ text.charCodeAt(index), 0x01000193);
  }
  return value >>> 0;
}
