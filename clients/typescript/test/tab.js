/** Stands in for a tab's events and storage until the test ends. */
export function openTab(t) {
  const page = new EventTarget();
  const [stored, lasting] = [new Map(), new Map()];
  const storage = (map) => ({
    getItem: (key) => map.get(key) ?? null,
    setItem: (key, value) => map.set(key, value),
    removeItem: (key) => map.delete(key),
  });
  const browser = {
    window: globalThis,
    addEventListener: page.addEventListener.bind(page),
    removeEventListener: page.removeEventListener.bind(page),
    sessionStorage: storage(stored),
    localStorage: storage(lasting),
  };
  Object.assign(globalThis, browser);
  t.after(() => Object.keys(browser).map((name) => delete globalThis[name]));
  return { page, stored, lasting };
}
