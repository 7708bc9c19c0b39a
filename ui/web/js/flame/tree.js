// A profile as a tree of functions. No drawing here.

import { hash } from '../hash.js';

/** @import {Profile} from '../types.js' */

/**
 * @typedef {object} CallNode
 * @property {number} id the same for the same path of names in any profile, so it can go in a link
 * @property {string} name
 * @property {string | null} file
 * @property {CallNode | null} parent
 * @property {CallNode[]} children by name, so that a graph keeps its shape from one range to the next
 * @property {number} depth
 * @property {number} total
 * @property {number} self
 * @property {Map<number, number>} lines the total of each of its lines
 */

/**
 * @param {string} name
 * @param {string | null} file
 * @param {CallNode | null} parent
 * @returns {CallNode}
 */
function newNode(name, file, parent) {
  const id = hash(`;${name}`, parent?.id);
  const depth = parent ? parent.depth + 1 : 0;
  return { id, name, file, parent, children: [], depth, total: 0, self: 0, lines: new Map() };
}

/**
 * The API tells lines apart. Here the lines of one function merge, and each keeps its weight.
 * @param {Pick<Profile, 'frames' | 'nodes'>} profile
 * @returns {CallNode[]} the root, then every node after its parent
 */
export function buildTree({ frames, nodes }) {
  const totals = nodes.map(([, , self]) => self);
  for (let index = nodes.length - 1; index >= 0; index--) {
    const [parent] = nodes[index];
    if (parent >= 0) {
      totals[parent] += totals[index];
    }
  }

  const root = newNode('all', null, null);
  const all = [root];
  /** @type {Map<string, number>} */
  const byPath = new Map();
  /** @type {number[]} where in `all` each of the API's nodes went */
  const merged = [];
  nodes.forEach(([parentIndex, frameIndex, self], index) => {
    const parentAt = parentIndex < 0 ? 0 : merged[parentIndex];
    const { function: name, file, line } = frames[frameIndex];
    const key = `${parentAt} ${name}`;
    const at = byPath.get(key) ?? all.length;
    if (at === all.length) {
      all.push(newNode(name, file, all[parentAt]));
      all[parentAt].children.push(all[at]);
      byPath.set(key, at);
    }
    const node = all[at];
    node.self += self;
    node.total += totals[index];
    if (line !== null) {
      node.lines.set(line, (node.lines.get(line) ?? 0) + totals[index]);
    }
    merged.push(at);
  });

  root.total = root.children.reduce((sum, child) => sum + child.total, 0);
  for (const node of all) {
    node.children.sort((a, b) => (a.name < b.name ? -1 : 1));
  }
  return all;
}

/**
 * @param {CallNode} root
 * @param {string} text part of a function's name or file, in any case
 * @returns {{matches: Set<CallNode>, weight: number}} a stack that matches twice weighs once
 */
export function search(root, text) {
  const needle = text.toLowerCase();
  /** @type {Set<CallNode>} */
  const matches = new Set();

  /**
   * @param {CallNode} node
   * @returns {number}
   */
  function visit(node) {
    const below = node.children.reduce((sum, child) => sum + visit(child), 0);
    if (node === root || !`${node.name}\n${node.file ?? ''}`.toLowerCase().includes(needle)) {
      return below;
    }
    matches.add(node);
    return node.total;
  }

  return { matches, weight: visit(root) };
}

/**
 * @param {CallNode} node
 * @returns {[line: number, weight: number][]} heaviest first
 */
export function linesByWeight(node) {
  return [...node.lines].sort((a, b) => b[1] - a[1]);
}
