// Every string reaches the page through these functions, and only as a text node or as the value of an attribute.

export const byId = (id) => document.getElementById(id);

const handlers = ["onclick", "onchange"];

// element takes a class, or attributes and handlers. It leaves out the attributes and the children that are false, null or undefined.
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  const given = (value) => value !== false && value != null;
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes || null } : attributes)) {
    if (handlers.includes(name)) made[name] = value;
    else if (given(value)) setAttribute(made, name, value);
  }
  made.append(...children.filter(given));
  return made;
}

// The content security policy lets a script set a style, but not through its attribute.
function setAttribute(node, name, value) {
  if (name === "style") node.style.cssText = value;
  else node.setAttribute(name, value);
}

// show changes only what differs, so that focus, scrolling and selected text outlast a refresh.
// An element with a data-key stays the same one when others come and go before it.
export function show(id, ...children) {
  patchChildren(byId(id), element("div", "", ...children));
}

const keyOf = (node) => node.dataset?.key;

function patchChildren(old, fresh) {
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  for (const node of [...old.childNodes]) if (!keys.has(keyOf(node))) node.remove();
  wanted.forEach((node, i) => {
    const there = old.childNodes[i];
    if (there?.nodeName === node.nodeName && keyOf(there) === keyOf(node)) patch(there, node);
    else if (there && keyOf(there) === undefined) there.replaceWith(node);
    else old.insertBefore(node, there ?? null);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

function patch(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  for (const name of handlers) old[name] = fresh[name];
  const chosen = fresh instanceof HTMLSelectElement ? fresh.value : undefined;
  patchChildren(old, fresh);
  if (chosen !== undefined && old.value !== chosen) old.value = chosen;
}
