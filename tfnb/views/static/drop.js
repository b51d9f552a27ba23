// Takes the files and folders that are dropped on a widget.

// A drag repeats `dragover` faster than this, and one that is cancelled may end with no event.
const DRAG_ENDED_MS = 600;

/**
 * Calls `handle` with a promise of `{ name, file }` pairs at each drop on the widget around `el`.
 *
 * `hint` says what to drop. It listens on the window, so as to come before the notebook, which takes drops too.
 */
export function onDrop(el, signal, hint, handle) {
  let timer;
  function listen(event) {
    const root = el.closest(".tfnb-widget");
    if (!root || !event.dataTransfer?.types.includes("Files")) return;
    const isInside = event.composedPath().includes(root);
    const isOpen = isInside && !el.closest("[inert]");
    root.dataset.drop = hint;
    root.classList.toggle("tfnb-dropping", isOpen && event.type !== "drop");
    clearTimeout(timer);
    timer = setTimeout(() => root.classList.remove("tfnb-dropping"), DRAG_ENDED_MS);
    if (!isInside) return;
    event.preventDefault();
    event.stopPropagation();
    event.dataTransfer.dropEffect = isOpen ? "copy" : "none";
    if (isOpen && event.type === "drop") handle(filesIn(event.dataTransfer));
  }
  for (const type of ["dragenter", "dragover", "drop"]) {
    globalThis.addEventListener(type, listen, { capture: true, signal });
  }
}

/** Lists what was dropped. The items are taken at once, since they last only as long as the event. */
async function filesIn(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry(), file = item.getAsFile();
    return entry?.isDirectory ? filesUnder(entry, "") : { name: file.name, file };
  });
  return (await Promise.all(found)).flat();
}

/** Lists the files at or below an entry, each named by its path from what was dropped. */
async function filesUnder(entry, folder) {
  const name = folder + entry.name;
  if (entry.isFile) return [{ name, file: await new Promise((...ends) => entry.file(...ends)) }];
  const reader = entry.createReader(), found = [];
  // A browser gives a folder's entries in batches, and then an empty one.
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length;) {
    for (const inner of batch) found.push(await filesUnder(inner, `${name}/`));
  }
  return found.flat();
}
