// Long lists, a page at a time.
"use strict";

const MOST_AT_ONCE = 100;

/**
 * `load({offset, limit, after})` gives `{items, total}`, and may correct the offset. `key` names the list in its view.
 * With `start: null` the source chooses where to begin, and the list grows at both ends.
 */
function pagedList({ key, load, toElement, first = 20, start = 0, noun, earlierNoun, empty, above }) {
  const range = progress.get(key) ?? { offset: start, limit: first };
  return awaited(load(range), (page) => {
    if (!page.total) return empty && make("p.empty", empty);
    const list = make("div.list", page.items.map(toElement));
    let begin = page.offset ?? range.offset;
    let [end, total, last] = [begin + page.items.length, page.total, page.items.at(-1)];

    async function extend(wanted, isEarlier) {
      const more = await load(wanted);
      const elements = more.items.map(toElement);
      if (isEarlier) begin = wanted.offset;
      else [end, last] = [(more.offset ?? wanted.offset) + elements.length, more.items.at(-1)];
      total = elements.length ? more.total : end;
      list[isEarlier ? "prepend" : "append"](...elements);
      if (list.isConnected) progress.keep({ [key]: { offset: begin, limit: end - begin } });
      label();
      focusOn(elements.at(isEarlier ? -1 : 0));
    }
    const earlier = moreButton(() => {
      const limit = Math.min(begin, MOST_AT_ONCE);
      return extend({ offset: begin - limit, limit }, true);
    });
    const later = moreButton(() => extend({ offset: end, limit: MOST_AT_ONCE, after: last?.id }, false));
    function label() {
      offer(earlier, earlierNoun ? begin : 0, earlierNoun);
      offer(later, total - end, noun);
    }
    label();
    return [above?.(page), earlier, list, later];
  });
}

/** A `load` for items that the page has already. */
function pagesOf(items) {
  return async ({ offset, limit }) => ({ items: items.slice(offset, offset + limit), total: items.length });
}

function moreButton(load) {
  const element = button("button.more", async () => {
    element.disabled = true;
    await load().catch((error) => app.say(error.message));
    element.disabled = false;
  });
  return element;
}

/** The button says how many it brings. */
function offer(element, left, noun) {
  element.hidden = left <= 0;
  if (left > 0) fill(element, `Show ${left > MOST_AT_ONCE ? `${MOST_AT_ONCE} of ` : ""}${counted(left, noun)}`);
}
