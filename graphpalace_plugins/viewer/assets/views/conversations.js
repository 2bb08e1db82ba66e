// Conversations: the list, a transcript, and a memory that is in none.
"use strict";

const MESSAGES_AT_FIRST = 60;
const LIKE_AN_ID = /[\da-f-]{24}/i;

function conversationsView() {
  return [
    heading("Conversations", "Your chats, word for word. The newest is first."),
    leftOutNotice(),
    pagedList({
      key: "conversations",
      load: (range) => app.source.read("conversations", range),
      toElement: conversationRow,
      first: 30,
      noun: "older conversation",
      empty: "No chat has been stored yet.",
    }),
  ];
}

function conversationRow({ name, messages, at, wing, title }) {
  return link(
    "a.item.conversation",
    address("conversation", { name }),
    make("span.text", title.trim() || name),
    make(
      "span.byline",
      when(at),
      make("span", counted(messages, "message")),
      make("bdi", wing),
      !LIKE_AN_ID.test(name) && make("bdi.place", name),
    ),
  );
}

function conversationView({ name, memory, query }) {
  const lead = ({ total, recorded }) => [
    `${counted(total, "message")}. `,
    recorded && "Each of yours comes with what memory gave the model for it, but for what was since erased.",
    recorded === false &&
      "There is no record of what memory gave the model. One is kept for 30 days after a live chat.",
  ];
  const transcript = pagedList({
    key: "messages",
    load: (range) => app.source.read("transcript", { name, memory, query, ...range }),
    toElement: (message) => turn(message, message.id === memory),
    start: null,
    first: MESSAGES_AT_FIRST,
    noun: "later message",
    earlierNoun: "earlier message",
    above: (page) => [make("p.lead", lead(page)), leftOutNotice()],
  });
  transcript.className = "transcript";
  return [
    link("a.back", address("conversations"), "All conversations"),
    heading(LIKE_AN_ID.test(name) ? "Conversation" : name, LIKE_AN_ID.test(name) && name),
    transcript,
  ];
}

function turn(message, isMarked) {
  const card = memoryCard(message, { isMarked });
  if (message.role === "user") card.classList.add("own");
  const row = make("div.turn", card, message.given.length > 0 && make("div.given", message.given.map(givenFor)));
  return message.missing ? make("div", make("p.small", `… ${counted(message.missing, "message")} left out`), row) : row;
}

function givenFor(block) {
  const title = block.stored
    ? "What memory gave the model"
    : "Given for a message that was private, edited or forgotten";
  return [make("h2", title), blockItems(block, 2)];
}

/** A link that has only a message's id is sent on to its conversation. */
function memoryView({ id, query }) {
  const here = location.hash;
  const card = awaited(app.source.read("memory", { id, query }), (memory) => {
    if (!memory.conversation) return memoryCard(memory, { isMarked: true });
    if (location.hash === here) location.replace(addressOf(memory, query));
  });
  return [
    link("a.back", address("search"), "Recent memories"),
    heading("One memory", "It is not part of a chat."),
    card,
  ];
}

function leftOutNotice() {
  const { leftOut, memories } = app.data;
  const amount = leftOut && `${leftOut.toLocaleString("en")} of ${counted(memories, "memory")}`;
  return (
    amount &&
    make("p.notice", `This file leaves out ${amount}: any that are withheld, and the older ones of a full room.`)
  );
}
