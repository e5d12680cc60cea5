/** A value that outlives a reload, where the browser allows. In another site's frame it may not. */
export function memory(name) {
  const attempt = (action) => {
    try {
      return action();
    } catch {
      return null;
    }
  };
  return {
    read: () => attempt(() => JSON.parse(localStorage.getItem(name))),
    write: (value) => attempt(() => localStorage.setItem(name, JSON.stringify(value))),
    erase: () => attempt(() => localStorage.removeItem(name)),
  };
}
