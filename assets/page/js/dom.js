// Building the page. Text only ever enters it as text nodes and attributes.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function shape(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(attributes, ...children) {
  return element("button", { type: "button", ...attributes }, ...children);
}

export function icon(name) {
  const use = shape("use", { href: `page/icons.svg#${name}` });
  return shape("svg", { class: "i", "aria-hidden": true }, use);
}

export function iconButton(name, label, onclick) {
  return button({ class: "icon", "aria-label": label, title: label, onclick }, icon(name));
}

export function setIcon(within, name) {
  const [use, href] = [$("use", within), `page/icons.svg#${name}`];
  if (use.getAttribute("href") !== href) use.setAttribute("href", href);
}

/** Options from pairs of a value and its label. */
export function options(pairs) {
  return pairs.map(([value, label]) => new Option(label, value));
}

/** Rearrange only if need be, since moving a node takes its focus away. */
export function arrange(parent, nodes) {
  for (const child of [...parent.children]) if (!nodes.includes(child)) child.remove();
  nodes.forEach((node, index) => {
    if (parent.children[index] !== node) parent.insertBefore(node, parent.children[index] ?? null);
  });
}

/** A canvas's context, cleared, in CSS pixels and sharp on any screen. */
export function surface(canvas, width, height) {
  const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
  }
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

export function pickFiles(attributes = {}) {
  return new Promise((resolve) => {
    const input = element("input", { type: "file", ...attributes });
    input.onchange = () => resolve([...input.files]);
    input.oncancel = () => resolve([]);
    input.click();
  });
}

function placeMenu(menu) {
  const opener = $(`[popovertarget="${menu.id}"]`).getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = menu;
  const fitsBelow = opener.bottom + height + 12 < innerHeight;
  menu.style.left = `${clamp(opener.left, 8, innerWidth - width - 8)}px`;
  menu.style.top = `${fitsBelow ? opener.bottom + 4 : Math.max(opener.top - height - 4, 8)}px`;
}

for (const menu of $$(".menu")) {
  menu.addEventListener("beforetoggle", () => requestAnimationFrame(() => placeMenu(menu)));
  menu.addEventListener("click", ({ target }) => target.closest("button") && menu.hidePopover());
}
for (const closer of $$("[data-close]")) closer.onclick = () => closer.closest("dialog").close();
for (const named of $$("button[aria-label]")) named.title = named.ariaLabel;
