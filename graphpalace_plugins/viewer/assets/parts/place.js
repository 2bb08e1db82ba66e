// Where the reader is. The address has the view and its fields, and the history has how far they had come in it.
"use strict";

function address(view, fields = {}) {
  const given = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  return given.size ? `#${view}?${given}` : `#${view}`;
}

function currentPlace() {
  const [view, query] = location.hash.slice(1).split("?");
  return { view, fields: Object.fromEntries(new URLSearchParams(query)) };
}

/** A message is shown in its conversation. `query` has words to mark. */
function addressOf({ id, conversation }, query) {
  return conversation
    ? address("conversation", { name: conversation, memory: id, query })
    : address("memory", { id, query });
}

/** What Reload and Back bring back: the scrolling, the focus and the length of each list. */
const progress = {
  get: (key) => history.state?.[key],
  keep: (values) => history.replaceState({ ...history.state, ...values }, ""),
};
