// Builds elements. A string child is always a text node, so stored text is never read as markup.

function fill(element, parts) {
  for (const part of parts.flat(Infinity)) {
    if (part === null || part === undefined || part === false) continue;
    if (part instanceof Node || typeof part !== "object") element.append(part);
    else for (const [name, value] of Object.entries(part)) set(element, name, value);
  }
  return element;
}

function set(element, name, value) {
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  // The content security policy allows the style object, but not the attribute.
  else if (name === "style") Object.assign(element.style, value);
  else if (value !== false && value !== undefined) element.setAttribute(name, value);
}

/** `h("p.note", {title}, "text", child)`. A plain object is attributes, so data goes in as strings. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return fill(element, parts);
}

export const svg = (tag, ...parts) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), parts);
