import { apiUrl, get } from '../api.js';
import { swatch } from '../components/budget.js';
import { explainEmpty } from '../components/empty.js';
import { icon } from '../components/icons.js';
import { card, cardNote, facts, heading, searchBox, segments } from '../components/parts.js';
import { h, present } from '../dom.js';
import { ORIGINS, originColour } from '../flame/colours.js';
import { buildTree, linesByWeight, search } from '../flame/tree.js';
import { Flamegraph } from '../flame/view.js';
import { counted, duration, percent, place } from '../format.js';
import { parameter, remember } from '../state.js';

/** @import {CallNode} from '../flame/tree.js' */
/** @import {OriginKind} from '../origin.js' */
/** @import {Profile} from '../types.js' */

const LINES_SHOWN = 3;
const DOWNLOADS = [['svg', 'SVG'], ['folded', 'Folded']];

function profileParameters() {
  return { kind: parameter('kind'), request: parameter('request') };
}

/**
 * @param {Profile} profile
 * @param {number} weight
 */
function amount({ kind }, weight) {
  return kind === 'cpu' ? counted(weight, 'sample') : duration(weight);
}

/**
 * @param {Profile} profile
 * @param {CallNode} node
 */
function describe(profile, node) {
  const share = (/** @type {number} */ weight) =>
    `${percent(weight, profile.total)} (${amount(profile, weight)})`;
  const lines = linesByWeight(node).slice(0, LINES_SHOWN);
  const hottest = lines.map(([line, weight]) => `${line} (${percent(weight, node.total)})`).join(', ');
  return /** @type {Node[]} */ (present([
    h('code', {}, h('strong', {}, node.name)),
    node.file && h('code', { class: 'muted' }, place({ file: node.file, line: lines[0]?.[0] ?? null })),
    facts([['Total', share(node.total)], ['Self', share(node.self)], ['Lines', lines.length > 1 && hottest]]),
  ]));
}

function legend() {
  const kinds = /** @type {OriginKind[]} */ (Object.keys(ORIGINS));
  const items = kinds.map((kind) =>
    h('span', {}, swatch(originColour({ kind, group: '' }, false)), ORIGINS[kind].label));
  const hint = h('span', { class: 'muted' }, 'Wider took longer. Click to zoom.');
  return h('div', { class: 'legend' }, ...items, hint);
}

function downloads() {
  return DOWNLOADS.map(([format, label]) => {
    const href = apiUrl('profile', { ...profileParameters(), format });
    return h('a', { class: 'button', href, download: `profile.${format}` }, icon('download'), label);
  });
}

/**
 * @param {Profile} profile
 * @param {AbortSignal} signal
 */
function graphCard(profile, signal) {
  const nodes = buildTree(profile);
  const [root] = nodes;
  const matched = h('span', { class: 'muted', role: 'status' });
  const reset = h('button', {}, 'Reset zoom');
  const selection = h('div', { class: 'card-footer sections' });
  const graph = new Flamegraph({ root, describe: (node) => describe(profile, node), onZoom: zoom, signal });

  function update() {
    const zoomId = parseInt(parameter('zoom'), 36);
    const focus = nodes.find((node) => node.id === zoomId) ?? root;
    const found = parameter('search') ? search(root, parameter('search')) : null;
    matched.textContent = found && `${percent(found.weight, root.total)} matched`;
    reset.disabled = focus === root;
    selection.hidden = focus === root;
    selection.replaceChildren(...describe(profile, focus));
    graph.show(focus, found?.matches ?? null);
  }

  /** @param {CallNode} node */
  function zoom(node) {
    if (node !== graph.focus) {
      remember({ zoom: node === root ? null : node.id.toString(36) }, { undoable: true });
      update();
    }
  }

  reset.addEventListener('click', () => zoom(root));
  update();
  return card(
    `${amount(profile, profile.total)} in ${counted(profile.request_count, 'request')}`,
    [matched, searchBox('Search functions or files', update), reset],
    graph.element,
    selection,
    h('div', { class: 'card-footer toolbar' }, legend(), ...downloads()),
    profile.truncated && cardNote('The lightest stacks are summed under [other].'),
  );
}

/** @type {import('../app.js').Page} */
export async function flamegraphPage(signal) {
  const title = 'Flamegraph';
  const profile = await get('profile', signal, profileParameters());
  const top = heading(title);
  top.append(segments('kind', [['', 'CPU'], ['wall', 'Wall clock']]));
  const advice = 'Short requests can fall between two samples. Remove a filter, or choose a longer range.';
  const body = profile.total ? graphCard(profile, signal) : await explainEmpty('No samples', advice, signal);
  return { title, heading: top, lossy: profile.lossy, content: [body] };
}
