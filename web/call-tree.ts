// A call tree, and the questions that the flame graph asks of it.

/** Of the profile in question, and of the one that it is compared with. */
export type Amounts = [now: number, before: number];

export const ROOT = -1;

export class Node {
  readonly children = new Map<number, Node>();
  readonly self: Amounts = [0, 0];
  readonly total: Amounts = [0, 0];
  readonly depth: number;

  /** `fn` indexes the page's functions. */
  constructor(readonly fn: number, readonly parent: Node | null) {
    this.depth = parent === null ? 0 : parent.depth + 1;
  }

  child(fn: number): Node {
    let child = this.children.get(fn);
    if (child === undefined) {
      child = new Node(fn, this);
      this.children.set(fn, child);
    }
    return child;
  }

  /** From the root down to this node. */
  path(): Node[] {
    const path: Node[] = [this];
    for (let at = this.parent; at !== null; at = at.parent) path.push(at);
    return path.reverse();
  }

  add(amounts: Amounts): void {
    addTo(this.self, amounts);
    for (const node of this.path()) addTo(node.total, amounts);
  }
}

function addTo(sum: Amounts, part: Amounts): void {
  sum[0] += part[0];
  sum[1] += part[1];
}

/** Visits `root`, and the children of each node for which `enter` returns true. */
export function walk(root: Node, enter: (node: Node) => boolean): void {
  const pending = [root];
  for (let node = pending.pop(); node !== undefined; node = pending.pop()) {
    if (!enter(node)) continue;
    for (const child of node.children.values()) pending.push(child);
  }
}

/** `numbers` has each node before its children, as its depth, its function and its own amounts. */
export function readTree(numbers: number[]): Node {
  const root = new Node(ROOT, null);
  const path = [root];
  for (let i = 0; i < numbers.length; i += 4) {
    const [depth = 0, fn = 0, now = 0, before = 0] = numbers.slice(i, i + 4);
    const node = (path[depth] ?? root).child(fn);
    path[depth + 1] = node;
    if (now + before > 0) node.add([now, before]);
  }
  return root;
}

/** The same stacks from their innermost function outwards, with the largest first. */
export function invert(root: Node): Node {
  const inverted = new Node(ROOT, null);
  walk(root, (node) => {
    if (node.self[0] + node.self[1] > 0) {
      const callers = node.path().slice(1).reverse();
      callers.reduce((at, caller) => at.child(caller.fn), inverted).add(node.self);
    }
    return true;
  });
  walk(inverted, (node) => {
    const sorted = [...node.children].sort(([, a], [, b]) => weight(b, inverted) - weight(a, inverted));
    node.children.clear();
    for (const [fn, child] of sorted) node.children.set(fn, child);
    return true;
  });
  return inverted;
}

export function shares(amounts: Amounts, root: Node): Amounts {
  return [amounts[0] && amounts[0] / root.total[0], amounts[1] && amounts[1] / root.total[1]];
}

/** What a node's width is in proportion to. */
export function weight(node: Node, root: Node): number {
  const [now, before] = shares(node.total, root);
  return now + before;
}

/** The amounts of the stacks that hold a matching function, each counted once. */
export function matchedAmounts(root: Node, matches: boolean[]): Amounts {
  const sum: Amounts = [0, 0];
  walk(root, (node) => {
    if (matches[node.fn] === true) addTo(sum, node.total);
    return matches[node.fn] !== true;
  });
  return sum;
}
