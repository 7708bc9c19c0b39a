// Zoom and search for the flamegraph of profile_svg.c, which includes this file in each picture.
'use strict';

const MARGIN = 10;
const CHARACTER = 6.7;
const LABEL_INSET = 3;
const SEARCH_WIDTH = 240;
const WIDTH_MIN = 600;
const MATCH_COLOUR = '#e879f9';

/**
 * @typedef {object} Box
 * @property {SVGElement} group
 * @property {Element} rect
 * @property {Element} label
 * @property {string} colour
 * @property {string} summary
 * @property {string} caption the function's name
 * @property {string} file
 * @property {number} offset the weight to its left
 * @property {number} weight
 * @property {number} depth
 */

const picture = document.documentElement;
const graph = /** @type {HTMLElement} */ (document.getElementById('frames'));
const everything = { offset: 0, weight: Number(graph.dataset.total), depth: -1 };
let zoomed = everything;

/**
 * @param {Element} element
 * @param {Record<string, string | number>} attributes
 */
function set(element, attributes) {
  for (const [attribute, value] of Object.entries(attributes)) {
    element.setAttribute(attribute, String(value));
  }
}

/**
 * @param {Element} container
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function append(container, tag, attributes) {
  const element = container.appendChild(document.createElementNS(picture.namespaceURI, tag));
  set(element, attributes);
  return element;
}

/**
 * @param {SVGElement} group
 * @returns {Box}
 */
function readBox(group) {
  const [tooltip, rect, drawn] = group.children;
  const [summary, file = ''] = String(tooltip.textContent).split('\n');
  const [offset, weight, depth] = String(group.dataset.at).split(' ').map(Number);
  return {
    group,
    rect,
    label: drawn ?? append(group, 'text', { y: Number(rect.getAttribute('y')) + 12 }),
    colour: String(rect.getAttribute('fill')),
    summary,
    caption: summary.slice(0, summary.lastIndexOf(' (')),
    file,
    offset,
    weight,
    depth,
  };
}

const boxes = [...graph.children].map((group) => readBox(/** @type {SVGElement} */ (group)));
const boxOfGroup = new Map(boxes.map((box) => [box.group, box]));
const hint = append(picture, 'text', { id: 'hint', x: MARGIN, y: 62, fill: '#566070' });
const matched = append(picture, 'text', { id: 'matched', y: 47, 'text-anchor': 'end' });
const searchFrame = append(picture, 'foreignObject', { y: 6, width: SEARCH_WIDTH, height: 28 });
const searchField = /** @type {HTMLInputElement} */ (
  searchFrame.appendChild(document.createElementNS('http://www.w3.org/1999/xhtml', 'input'))
);

/**
 * A name that does not fit loses its namespace or its folder first.
 * @param {string} caption
 * @param {number} width
 */
function fitted(caption, width) {
  const room = Math.floor((width - 2 * LABEL_INSET) / CHARACTER);
  if (room < 3 || caption.length <= room) {
    return room < 3 ? '' : caption;
  }
  const short = [...caption.slice(caption.lastIndexOf(caption.includes('/') ? '/' : '\\') + 1)];
  return short.length <= room ? short.join('') : `${short.slice(0, room - 1).join('')}\u2026`;
}

/** @param {Box} [box] the one under the pointer */
function explain(box) {
  const help = zoomed === everything ? 'Click a frame to zoom in.' : 'Escape, or a click here, zooms out.';
  hint.textContent = box ? `${box.summary} ${box.file}` : help;
}

function layOut() {
  const pageHeight = Number(picture.getAttribute('height'));
  const scrollbar = pageHeight > window.innerHeight ? 16 : 0;
  const pageWidth = Math.max(window.innerWidth - scrollbar, WIDTH_MIN);
  const scale = (pageWidth - 2 * MARGIN) / zoomed.weight;
  set(picture, { width: pageWidth, viewBox: `0 0 ${pageWidth} ${pageHeight}` });
  set(matched, { x: pageWidth - MARGIN });
  set(searchFrame, { x: pageWidth - MARGIN - SEARCH_WIDTH });
  for (const box of boxes) {
    const from = Math.max(box.offset - zoomed.offset, 0);
    const to = Math.min(box.offset + box.weight - zoomed.offset, zoomed.weight);
    set(box.group, { display: to > from ? 'inline' : 'none', opacity: box.depth < zoomed.depth ? 0.55 : 1 });
    if (to > from) {
      const width = (to - from) * scale;
      set(box.rect, { x: MARGIN + from * scale, width: width > 2 ? width - 1 : width });
      set(box.label, { x: MARGIN + from * scale + LABEL_INSET });
      box.label.textContent = fitted(box.caption, width);
    }
  }
}

/** @param {typeof everything} box */
function zoom(box) {
  zoomed = box;
  layOut();
  explain();
}

function search() {
  const wanted = searchField.value.toLowerCase();
  let weight = 0;
  let countedTo = 0;
  for (const box of boxes) {
    const matches = wanted !== '' && `${box.caption}\n${box.file}`.toLowerCase().includes(wanted);
    set(box.rect, { fill: matches ? MATCH_COLOUR : box.colour });
    // Callers come first, so a match within a match is not counted twice.
    if (matches && box.offset >= countedTo) {
      weight += box.weight;
      countedTo = box.offset + box.weight;
    }
  }
  const share = ((100 * weight) / (everything.weight || 1)).toFixed(2);
  const bound = graph.dataset.cut === 'true' ? 'at least ' : '';
  matched.textContent = wanted ? `Matched: ${bound}${share}%` : '';
}

/** @param {Event} event */
function boxAt(event) {
  return boxOfGroup.get(/** @type {SVGElement} */ (/** @type {Element} */ (event.target).closest('g')));
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const typing = event.target === searchField;
  if (event.key === 'Escape' && typing) {
    searchField.value = '';
    searchField.blur();
    search();
  } else if (event.key === 'Escape') {
    zoom(everything);
  } else if ((event.key === '/' && !typing) || (event.key === 'f' && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    searchField.select();
    searchField.focus();
  }
}

set(searchField, { type: 'search', placeholder: 'Search functions and files (/)', 'aria-label': 'Search' });
Object.assign(searchField.style, { width: '100%', height: '26px', boxSizing: 'border-box', font: 'inherit' });
set(graph, { cursor: 'pointer' });
searchField.addEventListener('input', search);
picture.addEventListener('mouseover', (event) => explain(boxAt(event)));
picture.addEventListener('click', (event) => {
  if (event.target !== searchField) {
    zoom(boxAt(event) ?? everything);
  }
});
window.addEventListener('keydown', onKey);
window.addEventListener('resize', layOut);
zoom(everything);
