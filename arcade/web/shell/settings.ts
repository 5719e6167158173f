import { element } from "./element.ts";

/** What the browser remembers between visits. A browser that blocks storage remembers nothing. */
export const memory = {
  get(key: string): string | null {
    try {
      return localStorage.getItem(`arcade.${key}`);
    } catch {
      return null;
    }
  },
  set(key: string, value: string): void {
    try {
      localStorage.setItem(`arcade.${key}`, value);
    } catch {}
  },
};

/** A remembered on-or-off setting, with its checkbox. */
export interface Toggle {
  on: boolean;
  readonly control: HTMLElement;
  flip(): void;
}

export function toggle(key: string, label: string, initially: boolean): Toggle {
  let on = (memory.get(key) ?? String(initially)) === "true";
  const box = element("input", { type: "checkbox", checked: on });
  const setting = {
    control: element("label", { className: "toggle" }, box, label),
    get on(): boolean {
      return on;
    },
    set on(value: boolean) {
      on = box.checked = value;
      memory.set(key, String(value));
    },
    flip(): void {
      setting.on = !on;
    },
  };
  box.onchange = () => {
    setting.on = box.checked;
    box.blur();
  };
  return setting;
}
