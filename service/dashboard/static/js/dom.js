// Builds and updates elements. A string always becomes a text node, never markup.

/** `el("td.number", {title}, ...children)`. The attributes may be left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") node.style.cssText = value;
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** Give the node these children, changing only what differs, so focus and selection survive. */
export function update(node, ...children) {
  const wanted = present(children).map((child) =>
    child instanceof Node ? child : new Text(child),
  );
  while (node.childNodes.length > wanted.length) node.lastChild.remove();
  wanted.forEach((child, i) => {
    const old = node.childNodes[i];
    if (!old) node.append(child);
    else if (old.nodeName !== child.nodeName) old.replaceWith(child);
    else if (old instanceof Element) patch(old, child);
    else if (old.data !== child.data) old.data = child.data;
  });
}

function patch(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  update(old, ...fresh.childNodes);
}

function present(children) {
  return children.flat(Infinity).filter((child) => child != null && child !== false);
}
