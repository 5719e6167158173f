import type { Mirror } from "./entity.ts";
import type { RemoveReason } from "./game.ts";
import type { PartField } from "./layout.ts";
import { clone, equal, type Value } from "./value.ts";
import type { Observer } from "./world.ts";

type Listener = (a: Value, b: Value, c: Value) => void;

/** The page's callbacks. An event is a topic and, for entities, a kind; the room's state is the kind "". */
export class Listeners implements Observer {
  /** Each array is replaced and never edited, so a listener may add or remove listeners. */
  #topics = new Map<string, Map<string, Listener[]>>();
  /** For each watched kind and field, the value last reported for each entity. */
  #known = new Map<string, WeakMap<object, Value>>();

  on(topic: string, kind: string, listener: Listener): () => void {
    const kinds = this.#topics.get(topic) ?? new Map<string, Listener[]>();
    this.#topics.set(topic, kinds.set(kind, [...this.of(topic, kind), listener]));
    return () => {
      kinds.set(
        kind,
        this.of(topic, kind).filter((other) => other !== listener),
      );
    };
  }

  of(topic: string, kind: string): readonly Listener[] {
    return this.#topics.get(topic)?.get(kind) ?? NONE;
  }

  emit(topic: string, kind: string, a?: Value, b?: Value, c?: Value): void {
    for (const listener of this.of(topic, kind)) this.run(listener, a, b, c);
  }

  /** Runs the page's code, which must not be able to break the client. */
  run(listener: Listener, a?: Value, b?: Value, c?: Value): void {
    try {
      listener(a, b, c);
    } catch (error) {
      this.report(error);
    }
  }

  report(error: unknown): void {
    try {
      const listeners = this.of("error", "");
      if (!listeners.length) throw error;
      for (const listener of listeners) listener(error, undefined, undefined);
    } catch (unheard) {
      console.error(unheard);
    }
  }

  /** Listens to one field. Old values are kept only for fields that have been listened to. */
  watch(kind: string, field: string, present: Value[], listener: Listener): () => void {
    const topic = `${kind}.${field}`;
    if (!this.#known.has(topic)) {
      const known = new WeakMap<object, Value>();
      const remember = (entity: Value): unknown => known.set(entity, clone(entity.net.latest[field]));
      this.#known.set(topic, known);
      present.forEach(remember);
      this.on("remember", kind, remember);
    }
    return this.on("change", topic, listener);
  }

  added(mirror: Mirror): void {
    // The room's state is never new to the page: after a reset, its fields change.
    if (!mirror.kind) {
      const { latest } = mirror;
      for (const field of mirror.layout.fields) this.changed(mirror, field, latest[field.name]);
      return;
    }
    this.emit("remember", mirror.kind, mirror.entity);
    this.emit("view", "", mirror.entity);
    this.emit("add", mirror.kind, mirror.entity);
  }

  changed(mirror: Mirror, field: PartField, value: Value): void {
    if (!this.#known.size) return;
    const topic = `${mirror.kind}.${field.name}`;
    const known = this.#known.get(topic);
    const old = known?.get(mirror.entity);
    if (!known || equal(old, value)) return;
    known.set(mirror.entity, clone(value));
    this.emit("change", topic, value, old, mirror.entity);
  }

  changedHands(mirror: Mirror, oldOwner: number): void {
    this.emit("owner", mirror.kind, mirror.entity, oldOwner);
  }

  removed(mirror: Mirror, reason: RemoveReason): void {
    if (!mirror.kind) return;
    this.emit("remove", mirror.kind, mirror.entity, reason);
    this.emit("unview", "", mirror.entity, reason);
  }
}

const NONE: Listener[] = [];
