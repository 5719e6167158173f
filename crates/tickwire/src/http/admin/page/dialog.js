import { element, show } from "./dom.js";

/**
 * Asks before an action that cannot be undone, and stays open to show why if it fails.
 * @param {{ title: string, effect: string, verb: string, reason?: string, more?: Node }} question
 *   with a `reason`, the dialog lets it be edited; `more` is another field
 * @param {(reason: string) => Promise<unknown>} act
 */
export function confirmThen({ title, effect, verb, reason, more }, act) {
  const input = element("input", { value: reason ?? "", maxLength: 200 });
  const problem = element("p", { className: "problem", role: "alert" });
  const cancel = element(
    "button",
    { type: /** @type {const} */ ("button"), onclick: () => dialog.close() },
    "Cancel",
  );
  // The second click of a double click that opened the dialog may land here.
  const confirm = element("button", { className: "primary red", onclick: ({ detail }) => detail < 2 }, verb);
  const form = element(
    "form",
    { className: "form" },
    element("h2", {}, title),
    element("p", { className: "muted" }, effect),
    reason === undefined ? "" : element("label", {}, "Reason", input),
    more ?? "",
    problem,
    element("footer", {}, cancel, confirm),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    act(input.value).then(
      () => dialog.close(),
      (error) => {
        show(problem, error.message);
        confirm.ariaDisabled = null;
      },
    );
  };
  const dialog = element("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form);
  document.body.appendChild(dialog).showModal();
}
