/**
 * Values that outlive a reload. A browser may deny storage to another site's frame. Then embed.js,
 * on the page around it, keeps them, and hands them back as the frame's name.
 */
function storage() {
  try {
    return localStorage;
  } catch {
    const kept = window.name.startsWith("{") ? JSON.parse(window.name) : {};
    const tellHost = () => parent.postMessage(JSON.stringify(kept), "*");
    return {
      getItem: (name) => kept[name] ?? null,
      setItem(name, value) {
        kept[name] = value;
        tellHost();
      },
      removeItem(name) {
        delete kept[name];
        tellHost();
      },
    };
  }
}

const store = storage();

export function memory(name) {
  return {
    read: () => JSON.parse(store.getItem(name)),
    erase: () => store.removeItem(name),
    write(value) {
      try {
        store.setItem(name, JSON.stringify(value));
      } catch {
        // The browser's storage is full. The study goes on, and its link still resumes it.
      }
    },
  };
}
