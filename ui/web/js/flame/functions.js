// A profile by function: the table of all, and the callers and callees of one.

import { swatch } from '../components/budget.js';
import { cardNote, facts } from '../components/parts.js';
import { Table, figureColumn } from '../components/table.js';
import { h } from '../dom.js';
import { percent, place, shortName, shortPlace } from '../format.js';
import { functionColour } from './colours.js';
import { sidesOf } from './lenses.js';
import { calleesOf, callersOf, linesByWeight, searchText } from './tree.js';

/** @import {Column} from '../components/table.js' */
/** @import {Child} from '../dom.js' */
/** @import {Frame} from '../types.js' */
/** @import {Lens} from './lenses.js' */
/** @import {CallNode, Func, Tree, Weights} from './tree.js' */

const FUNCTIONS_SHOWN = 100;
const LINES_SHOWN = 5;
const TOOLTIP_LINES = 3;

/**
 * @param {Func} func
 * @param {(func: Func) => void} onChoose
 */
function functionButton(func, onChoose) {
  const name = h('code', { class: 'cut' }, shortName(func.name));
  const colour = swatch(functionColour(func, false));
  const button = h('button', { class: 'plain line', title: searchText(func) }, colour, name);
  button.addEventListener('click', () => onChoose(func));
  return button;
}

/**
 * @param {Tree} tree
 * @param {Lens} lens
 * @param {(func: Func) => void} onChoose
 */
export function functionTable({ functions }, lens, onChoose) {
  /** @type {Column<Func>[]} */
  const columns = [
    { label: 'Function', class: 'wide', cell: (func) => functionButton(func, onChoose) },
    lens.self,
    lens.total,
  ];
  const options = { sort: lens.self.key, text: searchText, limit: FUNCTIONS_SHOWN };
  return new Table(columns, [...functions.values()], options).element;
}

/**
 * @param {CallNode} node
 * @param {Lens} lens
 * @returns {Child[]} for a tooltip
 */
export function describeNode(node, lens) {
  const lines = linesByWeight([node]).slice(0, TOOLTIP_LINES);
  const [, whole] = sidesOf(node, 'total');
  const hottest = lines.map(([frame, weight]) => `${frame.line} (${percent(weight, whole)})`).join(', ');
  return [
    h('code', {}, h('strong', {}, node.func.name)),
    node.func.file && h('code', { class: 'muted' }, lines.length ? place(lines[0][0]) : node.func.file),
    facts([...lens.facts(node), ['Lines', lines.length > 1 && hottest]]),
  ];
}

/** @param {Func} func */
function lineTable(func) {
  const lines = linesByWeight(func.nodes).slice(0, LINES_SHOWN);
  const [, whole] = sidesOf(func, 'total');
  /** @type {Column<[Frame, number]>[]} */
  const columns = [
    { label: 'Its lines', class: 'wide', cell: ([at]) => h('code', { title: place(at) }, shortPlace(at)) },
    figureColumn('Of its total', ([, weight]) => weight, (weight) => percent(weight ?? 0, whole)),
  ];
  return lines.length > 0 && new Table(columns, lines).element;
}

/**
 * @param {Func | undefined} func
 * @param {Lens} lens
 * @param {(func: Func) => void} onChoose
 */
export function callersPanel(func, lens, onChoose) {
  if (!func) {
    return cardNote('Choose a function, in the graph or in the table, to see its callers and callees.');
  }

  /**
   * @param {string} label
   * @param {(Weights & {func: Func})[]} calls
   */
  function callTable(label, calls) {
    /** @type {Column<Weights & {func: Func}>} */
    const name = { label, class: 'wide', cell: (call) => functionButton(call.func, onChoose) };
    return calls.length > 0 && new Table([name, lens.total], calls.slice(0, FUNCTIONS_SHOWN)).element;
  }

  const about = h(
    'div',
    { class: 'about' },
    h('code', {}, h('strong', {}, func.name)),
    func.file !== func.name && h('code', { class: 'muted' }, func.file),
    facts(lens.facts(func)),
  );
  const calls = [callTable('Called by', callersOf(func)), callTable('Calls', calleesOf(func))];
  return h('div', { class: 'callers' }, about, lineTable(func), ...calls);
}
