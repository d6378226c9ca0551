// Builds elements. Strings only ever become text nodes or attribute values.

const TOAST_MS = 6000;
const rows = new WeakMap();
let toastTimer;

/** `h("a.badge", {href, onclick, "--colour": "red"}, ...children)`. The options are optional, and false children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (children[0]?.constructor === Object) set(element, children.shift());
  return fill(element, ...children);
}

export function set(element, options) {
  for (const [name, value] of Object.entries(options)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

/** Replaces an element's children, unless they are the same. That keeps selections, and alerts are not read out twice. */
export function fill(element, ...children) {
  const nodes = children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(child)));
  const old = element.childNodes;
  if (nodes.length !== old.length || nodes.some((node, place) => !node.isEqualNode(old[place]))) {
    element.replaceChildren(...nodes);
  }
  return element;
}

/** Shows a list by keys, so that what stays keeps its picture and the focus. `create` gives `{element, update}`. */
export function sync(container, items, keyOf, create) {
  const before = rows.get(container) ?? new Map();
  const after = new Map();
  const focused = container.contains(document.activeElement) && document.activeElement;
  for (const item of items) {
    const row = after.get(keyOf(item)) ?? before.get(keyOf(item)) ?? create(item);
    row.update?.(item);
    after.set(keyOf(item), row);
  }
  for (const [key, row] of before) if (!after.has(key)) row.element.remove();
  let next = container.firstChild;
  for (const { element } of after.values()) {
    if (element === next) next = next.nextSibling;
    else container.insertBefore(element, next);
  }
  rows.set(container, after);
  if (focused) (focused.isConnected ? focused : set(container, { tabindex: -1 })).focus({ preventScroll: true });
}

export function toast(message) {
  const element = fill(document.querySelector("#toast"), message);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(element), TOAST_MS);
}
