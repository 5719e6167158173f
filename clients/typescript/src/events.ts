import type { NetState } from "./entity.ts";
import { clone, entryOf, equal, type Value } from "./value.ts";

export type RemoveReason = "destroyed" | "out_of_view" | "reset" | "rejected";

export type Status = "loading" | "playing" | "reconnecting" | "closed";

type Listener = (...details: Value[]) => void;

/**
 * The page's callbacks. An event is a topic and, for entities, a kind; the room's state is the kind "".
 * A field's topic is its name after a dot.
 */
export class Listeners {
  /** Each array is replaced and never edited, so a listener may add or remove listeners. */
  #topics = new Map<string, Map<string, Listener[]>>();
  /** By kind and field, the value last reported for each entity. Only fields that have been listened to are here. */
  readonly watched = new Map<string, Map<string, WeakMap<object, Value>>>();

  on(topic: string, kind: string, listener: Listener): () => void {
    const kinds = entryOf(this.#topics, topic, () => new Map());
    kinds.set(kind, [...this.of(topic, kind), listener]);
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
      for (const listener of listeners) listener(error);
    } catch (unheard) {
      console.error(unheard);
    }
  }

  /** Listens to one field. `present` are the kind's entities. */
  watch(kind: string, field: string, present: Value[], listener: Listener): () => void {
    const fields = entryOf(this.watched, kind, () => new Map());
    entryOf(
      fields,
      field,
      () => new WeakMap(present.map((entity) => [entity, clone(entity.net.latest[field])])),
    );
    return this.on(`.${field}`, kind, listener);
  }

  /** Notes the values that an entity arrived with, which its first changes are from. */
  arrived(net: NetState): void {
    const { kind, entity } = net;
    for (const [field, known] of this.watched.get(kind) ?? []) {
      if (kind) known.set(entity, clone(net.latest[field]));
      // The room's state is never new to the page: after a reset, its fields change.
      else this.changed(net, field, net.latest[field]);
    }
  }

  added({ kind, entity }: NetState): void {
    if (!kind) return;
    this.emit("view", "", entity);
    this.emit("add", kind, entity);
  }

  changed({ kind, entity }: NetState, field: string, value: Value): void {
    const known = this.watched.get(kind)?.get(field);
    const old = known?.get(entity);
    if (!known || equal(old, value)) return;
    known.set(entity, clone(value));
    this.emit(`.${field}`, kind, value, old, entity);
  }

  removed(net: NetState, reason: RemoveReason): void {
    if (!net.kind) return;
    this.emit("remove", net.kind, net.entity, reason);
    this.emit("unview", "", net.entity, reason);
  }
}

const NONE: Listener[] = [];
