// Build elements. Every string becomes a text node, so stored text is never parsed as HTML.
"use strict";

const byId = (id) => document.getElementById(id);

/** An element from "tag.class.class" and its children. Those that are false, null or empty are left out. */
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

function button(classes, onclick, ...children) {
  return Object.assign(make(`button.${classes}`, ...children), { onclick });
}

function row({ colour, name, aside, note, onclick }) {
  const dot = make("i.dot");
  dot.style.background = colour;
  const heading = make("span", dot, make("span.name", name), aside && make("span.quiet", aside));
  return button("row", onclick, heading, note && make("span.note.quiet", note));
}

/** A heading over the first few items, with a button for more. `total` counts those that the page lacks too. */
function section(title, items, toElement, { first = 8, total = items.length } = {}) {
  if (!items.length) return null;
  const list = make("div");
  const more = button("pill", () => extend(100), "Show more");
  const lacking = total > items.length && make("p.quiet", `And ${(total - items.length).toLocaleString("en")} more.`);
  function extend(count) {
    const shown = list.children.length;
    list.append(...items.slice(shown, shown + count).map((item, at) => toElement(item, shown + at)));
    more.hidden = list.children.length === items.length;
    if (lacking) lacking.hidden = !more.hidden;
  }
  extend(first);
  const element = make("section", make("h3", `${title} · ${total.toLocaleString("en")}`), list, more, lacking);
  element.ariaLabel = title;
  return element;
}

function unbroken(text) {
  return text.replaceAll(" ", "\u00a0");
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
