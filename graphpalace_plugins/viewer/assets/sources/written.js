// What a file holds of a palace. It answers as the server would, from the memories that it has.
"use strict";

class WrittenSource {
  #simplified = null;

  constructor(data) {
    this.data = data;
    const memories = (data.contents ?? []).flatMap((room) => room.drawers);
    this.held = memories.sort((a, b) => Date.parse(b.at) - Date.parse(a.at) || b.position - a.position);
    this.byId = new Map(this.held.map((memory) => [memory.id, memory]));
    this.chats = Map.groupBy(
      this.held.filter((memory) => memory.conversation),
      (memory) => memory.conversation,
    );
    for (const messages of this.chats.values()) {
      messages.sort((a, b) => a.position - b.position);
      messages.forEach((each, at) => (each.missing = each.position - (messages[at - 1]?.position ?? -1) - 1));
    }
  }

  async read(path, fields = {}) {
    return this[path](fields);
  }

  graph() {
    return this.data;
  }

  room({ wing, room }) {
    return this.data.contents.find(({ place }) => place[0] === wing && place[1] === room) ?? { facts: [] };
  }

  recent(fields) {
    return pagesOf(this.#passing(fields))(fields);
  }

  memories({ ids }) {
    return JSON.parse(ids).map((id) => this.byId.get(id));
  }

  memory({ id, query }) {
    if (!this.byId.has(id)) throw new Error("This file does not hold that memory.");
    return withMatches(this.byId.get(id), query);
  }

  /** By words alone. Those with the most of them come first, and one that lacks half is weak. */
  search(fields) {
    this.#simplified ??= new Map(this.held.map((memory) => [memory, simplified(memory.text).split(WORD)]));
    const words = wordsOf(fields.query);
    return this.#passing(fields)
      .map((memory) => ({ memory, count: words.filter(isAmong(this.#simplified.get(memory))).length }))
      .filter(({ count }) => count)
      .sort((a, b) => b.count - a.count)
      .slice(0, fields.limit)
      .map(({ memory, count }) => ({
        ...withMatches(memory, fields.query),
        match: 2 * count > words.length ? "words" : "weak",
      }));
  }

  conversations(fields) {
    const summaries = [...this.chats].map(([name, messages]) => {
      const { text, place } = messages.find(({ role }) => role === "user") ?? messages[0];
      return { name, messages: messages.length, at: messages.at(-1).at, wing: place[0], title: text.slice(0, 200) };
    });
    return pagesOf(summaries)(fields);
  }

  transcript({ name, memory, query, offset, limit }) {
    const messages = this.chats.get(name);
    if (!messages) throw new Error("This file does not hold that conversation.");
    offset ??= Math.max(messages.findIndex(({ id }) => id === memory) - Math.floor(limit / 2), 0);
    const items = messages.slice(offset, offset + limit).map((each) => ({ ...withMatches(each, query), given: [] }));
    return { items, offset, total: messages.length };
  }

  #passing({ wing, room, speaker, since, until }) {
    const agrees = (wanted, value) => !wanted || wanted === value;
    return this.held.filter(
      (memory) =>
        agrees(wing, memory.place[0]) &&
        agrees(room, memory.place[1]) &&
        agrees(speaker, memory.speaker) &&
        (!since || Date.parse(memory.at) >= Date.parse(since)) &&
        (!until || Date.parse(memory.at) < Date.parse(until)),
    );
  }
}

const WORD = /([\p{L}\p{M}\p{N}]+)/u;
const COMMON = /^([a-z]{1,2}|the|and|for|was|did|does|you|our|are|that|this|with|have|what|when|where|who|how|why)$/;

/** A Latin word must start one of the pieces. Other scripts may put no spaces between words. */
function isAmong(pieces) {
  return (word) => pieces.some((piece) => (/^[a-z]/.test(word) ? piece.startsWith(word) : piece.includes(word)));
}

/** Common words such as "a" are in almost any text, so they count only if there are no others. */
function wordsOf(query) {
  const words = simplified(query)
    .split(WORD)
    .filter((_, at) => at % 2);
  const long = words.filter((word) => !COMMON.test(word));
  return long.length ? long : words;
}

/** The memory with `parts`, in which every second is a word that holds one of the query's. */
function withMatches(memory, query) {
  if (!query) return memory;
  const [words, parts] = [wordsOf(query), [""]];
  for (const piece of memory.text.split(WORD)) {
    if (words.some(isAmong([simplified(piece)]))) parts.push(piece, "");
    else parts[parts.length - 1] += piece;
  }
  return { ...memory, parts };
}
