import { element, show } from "./dom.js";

/**
 * Asks before an action that cannot be undone, and stays open to show why if it fails.
 * @param {{ title: string, effect: string, verb: string, reason?: string }} question
 *   with a `reason`, the dialog lets it be edited
 * @param {(reason: string) => Promise<unknown>} act
 */
export function confirmThen({ title, effect, verb, reason }, act) {
  const input = element("input", { value: reason ?? "", maxLength: 200 });
  const problem = element("p", { className: "problem", role: "alert" });
  const cancel = element(
    "button",
    { type: /** @type {const} */ ("button"), onclick: () => dialog.close() },
    "Cancel",
  );
  const form = element(
    "form",
    { className: "form" },
    element("h2", {}, title),
    element("p", { className: "muted" }, effect),
    reason === undefined ? "" : element("label", {}, "Reason", input),
    problem,
    element("footer", {}, cancel, element("button", { className: "primary red" }, verb)),
  );
  form.onsubmit = (event) => {
    event.preventDefault();
    act(input.value).then(
      () => dialog.close(),
      (error) => show(problem, error.message),
    );
  };
  const dialog = element("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, form);
  document.body.appendChild(dialog).showModal();
}
