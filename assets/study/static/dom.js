/** An element. Children that are strings become text, and never markup. */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function button(label, onclick, className = "") {
  return el("button", { type: "button", onclick, className }, label);
}

export const pause = (seconds) => new Promise((done) => setTimeout(done, seconds * 1000));
