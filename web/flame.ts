// The flame graph page: zoom, search and an inverted view. The view is kept in the URL's fragment.
import { type Amounts, type Node, invert, matchedAmounts, readTree, shares, walk, weight } from './call-tree';

interface Data {
  title: string;
  notes: string[];
  isTime: boolean;
  isDiff: boolean;
  changeColours: string[];
  functions: [name: string, colour: string][];
  nodes: number[];
}

interface Box {
  node: Node;
  x: number;
  width: number;
}

const ROW = 18;
const NARROWEST = 0.25;

function element<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

const data = JSON.parse(element('data', HTMLScriptElement).text) as Data;
const canvas = element('graph', HTMLCanvasElement);
const scroller = element('scroller', HTMLDivElement);
const search = element('search', HTMLInputElement);
const inverted = element('inverted', HTMLInputElement);
const detail = element('detail', HTMLDivElement);

const upright = readTree(data.nodes);
let upsideDown: Node | undefined;
let root = upright;
let focus = root;
let matches: boolean[] = [];
let boxes: Box[] = [];

function nameOf(node: Node): string {
  return data.functions[node.fn]?.[0] ?? 'all';
}

function describe(amounts: Amounts): string {
  const [now, before] = shares(amounts, root).map((share) => `${(100 * share).toFixed(2)}%`);
  if (data.isDiff) return `${before ?? ''} before, ${now ?? ''} now`;
  const amount = data.isTime
    ? `${(amounts[0] / 1e6).toLocaleString('en', { maximumFractionDigits: 3 })} ms`
    : `${amounts[0].toLocaleString('en')} samples`;
  return `${amount}, ${now ?? ''}`;
}

function showDetail(node: Node): void {
  detail.textContent = `${nameOf(node)}: ${describe(node.total)}`;
}

function colourOf(node: Node): string {
  if (matches[node.fn] === true) return '#e879f9';
  if (!data.isDiff) return data.functions[node.fn]?.[1] ?? '#cccccc';
  const change = shares(node.total, root)[0] / weight(node, root);
  return data.changeColours[Math.round(change * (data.changeColours.length - 1))] ?? '#cccccc';
}

function layOut(width: number): Box[] {
  const scale = width / weight(focus, root);
  const placed = new Map(focus.path().map((node): [Node, Box] => [node, { node, x: 0, width }]));
  walk(focus, (node) => {
    let x = placed.get(node)?.x;
    if (x === undefined) return false;
    for (const child of node.children.values()) {
      const childWidth = weight(child, root) * scale;
      if (childWidth >= NARROWEST) placed.set(child, { node: child, x, width: childWidth });
      x += childWidth;
    }
    return true;
  });
  return [...placed.values()];
}

// The canvas covers only what is in view, since a deep tree is taller than a canvas may be.
function draw(): void {
  const { clientWidth, clientHeight, scrollTop } = scroller;
  canvas.width = clientWidth * devicePixelRatio;
  canvas.height = clientHeight * devicePixelRatio;
  canvas.style.width = `${String(clientWidth)}px`;
  canvas.style.height = `${String(clientHeight)}px`;
  const context = canvas.getContext('2d');
  if (context === null) return;
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = '12px monospace';
  const character = context.measureText('m').width;
  for (const { node, x, width } of boxes) {
    const y = node.depth * ROW - scrollTop;
    if (y < -ROW || y > clientHeight) continue;
    context.globalAlpha = node.depth < focus.depth ? 0.7 : 1;
    context.fillStyle = colourOf(node);
    context.fillRect(x, y, width > 2 ? width - 0.75 : width, ROW - 1);
    const room = Math.floor((width - 5) / character);
    if (room < 3) continue;
    const name = nameOf(node);
    context.globalAlpha = 1;
    context.fillStyle = '#111111';
    context.fillText(name.length <= room ? name : `${name.slice(0, room - 1)}…`, x + 3, y + 13);
  }
}

function searchPattern(): RegExp {
  try {
    return new RegExp(search.value, 'i');
  } catch {
    return /$^/;
  }
}

function update(): void {
  // A name such as operator[] is no sound pattern, so the text itself matches too.
  const pattern = searchPattern();
  matches = data.functions.map(([name]) => search.value !== '' && (name.includes(search.value) || pattern.test(name)));
  element('matched', HTMLOutputElement).value =
    search.value === '' ? '' : `Matched: ${describe(matchedAmounts(root, matches))}`;
  boxes = layOut(scroller.clientWidth);
  const rows = boxes.reduce((most, box) => Math.max(most, box.node.depth + 1), 0);
  element('sheet', HTMLDivElement).style.height = `${String(rows * ROW)}px`;
  showDetail(focus);
  draw();
}

function setView(isInverted: boolean, zoom: number[]): void {
  inverted.checked = isInverted;
  root = isInverted ? (upsideDown ??= invert(upright)) : upright;
  focus = zoom.reduce((node, fn) => node.children.get(fn) ?? node, root);
  const view = new URLSearchParams();
  if (isInverted) view.set('inverted', '1');
  if (focus !== root) view.set('zoom', zoomOf(focus).join('.'));
  if (search.value !== '') view.set('search', search.value);
  update();
  // Last, since a page shown inside another may not have a URL to change.
  history.replaceState(null, '', `#${view.toString()}`);
}

function zoomOf(node: Node): number[] {
  return node.path().slice(1).map((step) => step.fn);
}

function readView(): void {
  const view = new URLSearchParams(location.hash.slice(1));
  search.value = view.get('search') ?? '';
  setView(view.has('inverted'), view.get('zoom')?.split('.').map(Number) ?? []);
}

function nodeAt(event: MouseEvent): Node | undefined {
  const depth = Math.floor((event.offsetY + scroller.scrollTop) / ROW);
  return boxes.find(({ node, x, width }) => node.depth === depth && event.offsetX >= x && event.offsetX < x + width)?.node;
}

canvas.addEventListener('mousemove', (event) => {
  showDetail(nodeAt(event) ?? focus);
});
canvas.addEventListener('click', (event) => {
  setView(inverted.checked, zoomOf(nodeAt(event) ?? focus));
});
search.addEventListener('input', () => {
  setView(inverted.checked, zoomOf(focus));
});
const resetZoom = (): void => {
  setView(inverted.checked, []);
};
inverted.addEventListener('change', resetZoom);
element('reset', HTMLButtonElement).addEventListener('click', resetZoom);
addEventListener('keydown', (event) => {
  if (event.key === 'Escape') resetZoom();
  if (event.key === '/' && document.activeElement !== search) {
    event.preventDefault();
    search.focus();
  }
});
scroller.addEventListener('scroll', draw);
addEventListener('hashchange', readView);
new ResizeObserver(update).observe(scroller);

document.title = element('title', HTMLHeadingElement).textContent = data.title;
element('notes', HTMLParagraphElement).textContent = data.notes.join(' ');
readView();
