// The workspace's cards, which one is on the stage, and what can be undone.

import { Music } from "./music.js";
import { ask, memory, UNREACHABLE } from "./server.js";

const MOST_UNDOS = 50;
const MOST_CACHED = 400;

export const state = {
  /** What the server offers: its styles, models, keys and examples. */
  setup: null,
  /** By id. A take that is still being written has no `facts`. */
  cards: new Map(),
  selected: null,
  undos: memory.get("undos") ?? [],
};

const bus = new EventTarget();
export const on = (name, listener) => bus.addEventListener(name, ({ detail }) => listener(detail));
export const emit = (name, detail) => bus.dispatchEvent(new CustomEvent(name, { detail }));

export const selectedCard = () => state.cards.get(state.selected);

/** Newest first, but in order within a batch. */
export function shownCards() {
  const cards = [...state.cards.values()].filter((card) => !card.removed);
  return cards.sort((a, b) => b.made - a.made || a.number - b.number);
}

export const starredTakes = () => shownCards().filter((card) => card.starred && card.number);
export const batchOf = (card) => shownCards().filter(({ batch }) => batch === card.batch);

export async function refresh() {
  const before = new Set(state.cards.values());
  const { cards, ...setup } = await ask("state");
  // What was written or marked while the answer was on its way is newer than the answer.
  const newer = [...state.cards.values()].filter((card) => !card.facts || !before.has(card));
  state.cards = new Map([...cards, ...newer].map((card) => [card.id, card]));
  state.setup = setup;
  emit("setup");
  changed();
}

export function put(...cards) {
  for (const card of cards) state.cards.set(card.id, card);
  changed();
}

export function discard(cards) {
  for (const { id } of cards) state.cards.delete(id);
  changed();
}

function changed() {
  emit("cards");
  if (!selectedCard()) select(shownCards()[0]?.id ?? null);
}

/** `how` may say from which `bar`, with which `range` of bars, and whether to `play`. */
export function select(id, how = {}) {
  const previous = selectedCard();
  state.selected = id;
  memory.set("selected", id);
  emit("select", { previous, ...how });
}

const musics = new Map();
const coming = new Map();

export const musicAtHand = (id) => musics.get(id);

export function setMusic(id, view) {
  musics.delete(id);
  musics.set(id, new Music(view));
  if (musics.size > MOST_CACHED)
    musics.delete([...musics.keys()].find((old) => old !== state.selected));
  emit("music", id);
}

/** Undefined for a take of which nothing is written yet. */
export async function musicOf(id) {
  if (!musics.has(id) && state.cards.get(id)?.facts) {
    if (!coming.has(id)) {
      const fetched = ask(`cards/${id}/view`).then((view) => setMusic(id, view));
      coming.set(
        id,
        fetched.finally(() => coming.delete(id)),
      );
    }
    await coming.get(id);
  }
  return musics.get(id);
}

/** `marks` holds, for some ids, new values of `starred` or `removed`. */
async function apply(marks) {
  const known = Object.entries(marks).filter(([id]) => state.cards.has(id));
  await ask("marks", { body: Object.fromEntries(known) });
  put(...known.map(([id, values]) => ({ ...state.cards.get(id), ...values })));
}

export async function mark(label, cards, values) {
  const before = (card) =>
    Object.fromEntries(Object.keys(values).map((name) => [name, card[name]]));
  const marks = Object.fromEntries(cards.map((card) => [card.id, before(card)]));
  await apply(Object.fromEntries(cards.map((card) => [card.id, values])));
  remember(label, marks, state.selected);
  if (selectedCard()?.removed && values.removed) {
    select((batchOf(selectedCard())[0] ?? shownCards()[0])?.id ?? null);
  }
}

/** Note that these cards were added while another was on the stage, perhaps in its place. */
export async function added(label, cards, selected, replaced) {
  const marks = Object.fromEntries(cards.map(({ id }) => [id, { removed: true }]));
  if (replaced) {
    await apply({ [replaced.id]: { removed: true } });
    marks[replaced.id] = { removed: false };
  }
  remember(label, marks, selected);
}

function remember(label, marks, selected) {
  setUndos([...state.undos, { label, marks, selected }].slice(-MOST_UNDOS));
}

function setUndos(undos) {
  state.undos = undos;
  memory.set("undos", undos);
  emit("undos");
}

/** Returns a function that takes the undoing back, and what was undone. */
export async function undo() {
  const step = state.undos.at(-1);
  const ids = Object.keys(step.marks).filter((id) => state.cards.has(id));
  const now = ids.map((id) => {
    const { starred, removed } = state.cards.get(id);
    return [id, { starred, removed }];
  });
  const selected = state.selected;
  setUndos(state.undos.slice(0, -1));
  await apply(step.marks).catch((error) => {
    if (error.message === UNREACHABLE) setUndos([...state.undos, step]);
    throw error;
  });
  const back = state.cards.get(step.selected);
  select(back && !back.removed ? back.id : (shownCards()[0]?.id ?? null));
  const redo = async () => {
    await apply(Object.fromEntries(now));
    setUndos([...state.undos, step]);
    select(selected);
  };
  return { label: step.label, redo };
}
