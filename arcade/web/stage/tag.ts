import { CSS2DObject } from "three/addons/renderers/CSS2DRenderer.js";

/** A name and a health bar. They are page text, so they take any script and stay sharp at any quality. */
export class Tag extends CSS2DObject {
  readonly #name = document.createElement("bdi");
  readonly #bar = document.createElement("meter");

  constructor() {
    super(document.createElement("div"));
    this.element.className = "tag";
    this.element.append(this.#name, this.#bar);
    this.#bar.hidden = true;
    this.center.set(0.5, 1);
    this.position.y = 2.15;
  }

  set text(text: string) {
    if (this.#name.textContent !== text) this.#name.textContent = text;
  }

  /** From 0 to 1. A tag that is never given one has no bar. */
  set health(share: number) {
    if (this.#bar.hidden) this.#bar.hidden = false;
    if (this.#bar.value !== share) this.#bar.value = share;
  }
}
