// Builds HTML and SVG elements. Text always goes in as text, never as HTML.

/**
 * Adds attributes and children to an element, and returns it.
 *
 * An attribute such as `onclick` becomes a listener. Attributes and children that are `false`,
 * `null` or `undefined` are left out, and arrays of children are flattened.
 */
export function populate(element, attributes, children = []) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

/** Creates an HTML element, with attributes and children as `populate` takes them. */
export function html(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/** Creates an SVG element, with attributes and children as `populate` takes them. */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return populate(element, attributes, children);
}

/** Creates a button whose `title` is both its tooltip and its name for screen readers. */
export function button(label, title, onclick, attributes = {}) {
  const defaults = { type: "button", title, "aria-label": title, onclick };
  return html("button", { ...defaults, ...attributes }, label);
}
