export const byId = (id) => document.getElementById(id);

// Children that are strings become text nodes, so nothing from a document is read as markup.
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}
